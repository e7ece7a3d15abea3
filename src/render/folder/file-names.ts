import filenamify from 'filenamify';

/** File systems allow 255, but some decompose accents first, and a number may be added. */
const MAX_STEM_BYTES = 150;

/**
 * A file name for each of `names`, in order: safe on every system, and distinct also where case and
 * Unicode normalisation are ignored. A name that is already safe is kept, unless an earlier one has it.
 */
export function distinctFileNames(names: string[]): string[] {
  const wishes = names.map((name) => ({ name, ...safeParts(name) }));
  const owners = new Map<string, number>();
  for (const [index, { name, stem, extension }] of wishes.entries()) {
    if (name === stem + extension && !owners.has(folded(name))) owners.set(folded(name), index);
  }

  // Counting on from the last number keeps thousands of equal names linear.
  const lastNumbers = new Map<string, number>();
  return wishes.map(({ stem, extension }, index) => {
    const wish = folded(stem + extension);
    let number = lastNumbers.get(wish) ?? 1;
    let name = stem + extension;
    while ((owners.get(folded(name)) ?? index) !== index) name = `${stem}-${++number}${extension}`;
    lastNumbers.set(wish, number);
    owners.set(folded(name), index);
    return name;
  });
}

function safeParts(name: string): { stem: string; extension: string } {
  const visible = name
    .toWellFormed()
    .replace(/[\p{Cc}\p{Cn}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, '_')
    .normalize();
  // An unfinished answer must keep its mark, however its name is cut or numbered.
  const extension = /(\.partial)?\.(?!partial$)[\p{L}\p{N}]{1,10}$/iu.exec(visible)?.[0] ?? '';
  const legal = filenamify(visible.slice(0, visible.length - extension.length), {
    replacement: '_',
    maxLength: Infinity,
  });
  const stem = cutToBytes(legal.normalize().replace(/^[\s.~-]+/, ''))
    .replace(/[\s.]+$/, '')
    // With ".md" added, "a.partial" would pass for the unfinished answer of "a".
    .replace(/\.(partial)$/i, '_$1')
    // Windows reserves these whatever follows the first dot.
    .replace(/^(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³])(?= *(\.|$))/i, '$1_');
  return { stem: stem || 'file', extension };
}

function cutToBytes(text: string): string {
  let kept = '';
  for (const character of text) {
    if (Buffer.byteLength((kept + character).normalize('NFD')) > MAX_STEM_BYTES) break;
    kept += character;
  }
  return kept;
}

/** Going through upper case also joins ß with ss, and ς with σ. */
function folded(name: string): string {
  return name
    .normalize('NFKD')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .toLowerCase()
    .toUpperCase()
    .normalize('NFKD');
}
