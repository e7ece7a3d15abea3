/** A spreadsheet would run CSV text that begins like a formula, so such text is written after an apostrophe. */

/** Text that already looks guarded gets one more apostrophe, so that it too is read back as it was. */
const FORMULA = /^'*(\s*[=+\-@＝＋－＠]|\t)/;
const NUMBER = /^-\d+([.,]\d+)?(e[-+]\d+)?$/;

export function guarded(text: string): string {
  return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
}

export function unguarded(text: string): string {
  return text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}
