import { parse } from 'node:path';

/** The names of the files in an output folder. */
import filenamify from 'filenamify';

/** The files of an output folder that belong to no single job. */
export const FILES = {
  page: 'report.html',
  results: 'results.jsonl',
  changes: 'changes.md',
  csv: 'results.csv',
  workbook: 'results.xlsx',
  /** The report of a list's table takes the name `page`, so the list keeps a copy of its own. */
  listPage: 'list.html',
  listCsv: 'list.csv',
  listWorkbook: 'list.xlsx',
};

/** File systems allow 255 bytes, but some store accents separately, and a number may be added to the name. */
const MAX_STEM_BYTES = 150;

/** The name of each job's files, without an extension. A job called "changes" must not take the name of changes.md. */
export function answerNames(keys: string[], compares: boolean): string[] {
  return compares
    ? distinctFileNames([parse(FILES.changes).name, ...keys]).slice(1)
    : distinctFileNames(keys);
}

export function answerFiles(name: string): [whole: string, partial: string] {
  return [`${name}.md`, `${name}.partial.md`];
}

/**
 * A file name for each of `names`, in order: safe on every system, and distinct also where case and
 * Unicode normalisation are ignored. A name that is already safe is kept, unless an earlier one has it.
 */
export function distinctFileNames(names: string[]): string[] {
  const preferred = names.map((name) => ({ name, ...safeParts(name) }));
  const owners = new Map<string, number>();
  for (const [index, { name, stem, extension }] of preferred.entries()) {
    if (name === stem + extension && !owners.has(comparable(name))) owners.set(comparable(name), index);
  }

  // Numbering continues from the last copy, so that thousands of equal names take linear time.
  const lastNumbers = new Map<string, number>();
  return preferred.map(({ stem, extension }, index) => {
    const wanted = comparable(stem + extension);
    let number = lastNumbers.get(wanted) ?? 1;
    let name = stem + extension;
    while ((owners.get(comparable(name)) ?? index) !== index) name = `${stem}-${++number}${extension}`;
    lastNumbers.set(wanted, number);
    owners.set(comparable(name), index);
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

/** Equal for names that some file system treats as the same. Upper case also makes ß equal ss, and ς equal σ. */
function comparable(name: string): string {
  return name
    .normalize('NFKD')
    .replace(/\p{Default_Ignorable_Code_Point}/gu, '')
    .toLowerCase()
    .toUpperCase()
    .normalize('NFKD');
}
