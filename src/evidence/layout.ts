/**
 * Hides a text's layout and markup, which a reader leaves out when quoting it. The result has the length of the
 * original, so a place in one is that place in the other.
 */

/** `normalize` skips this character. */
const HIDDEN = '\u2060';

const tags = (names: string): string => String.raw`<\u200b?\/?(?:${names})(?:\s[^<>]{0,500})?\/?>`;

/** Markup inside a line. Struck-out text and superscripts keep theirs, because it changes what they say. */
const INLINE = new RegExp(
  [
    String.raw`!?\[(?=[^\][]{0,500}\]\()`,
    String.raw`\]\((?:[^()\s]|\([^()\s]{0,200}\)){0,2000}(?: "[^"\n]{0,200}")?\)`,
    String.raw`\[\^?\d{1,3}\](?!\()`,
    String.raw`\\(?=[\p{P}\p{S}])`,
    '[*_`]+',
    tags('a|b|i|u|em|strong|span|small|mark|code|abbr|font|time|wbr'),
  ].join('|'),
  'giu',
);

/** Markup between blocks or cells: a table's rule, the marker of a heading, quotation or list item, and so on. */
const BETWEEN = new RegExp(
  [
    String.raw`^[ \t|:]{0,20}-{3}[ \t|:-]*$`,
    String.raw`^[ \t]{0,20}(?:(?:#{1,6}|[>+*-])[ \t]+)+`,
    '[|•▪◦]',
    tags('p|br|hr|div|h[1-6]|ul|ol|li|dl|dt|dd|table|thead|tbody|tr|td|th|blockquote'),
  ].join('|'),
  'gimu',
);

/** The letters before a hyphen, the hyphen with any space after it, and the letters after that. */
const HYPHENATED = /(?<!\p{L})(\p{L}+)([-\u00ad\u2010]\s*)(?=(\p{L}+))/gu;

/** The words that a text breaks at the end of a line, as `inter-national`. */
export function brokenWordsIn(text: string): Set<string> {
  const broken = [...text.matchAll(HYPHENATED)].filter(([, , hyphen = '']) => /[\r\n]/.test(hyphen));
  return new Set(broken.map(([, head = '', , tail = '']) => `${head}-${tail}`));
}

/**
 * Hides layout and markup. Nothing shows whether the hyphen of a broken word belongs to it, so those words lose it
 * everywhere.
 */
export function withoutLayout(text: string, brokenWords: Set<string>): string {
  return text
    .replace(HYPHENATED, (whole, head: string, hyphen: string, tail: string) =>
      /[\r\n\u00ad]/.test(hyphen) || brokenWords.has(`${head}-${tail}`)
        ? head + HIDDEN.repeat(hyphen.length)
        : whole,
    )
    .replace(BETWEEN, (markup) => ' '.repeat(markup.length))
    .replace(INLINE, (markup, at: number) => {
      // "2*3" must not become 23.
      const partsDigits = /^\d\d$/.test(text.charAt(at - 1) + text.charAt(at + markup.length));
      return partsDigits ? markup : HIDDEN.repeat(markup.length);
    })
    .replace(/[\u2010-\u2015\u2212]/g, '-');
}
