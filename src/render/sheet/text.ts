import { printable } from '../printable.js';

/** Excel's limit, in UTF-16 units. */
export const LONGEST_CELL = 32_767;

/** The text, or its start and a note that says where the rest is. */
export function fitted(text: string, wholeIn: string, longest = LONGEST_CELL): string {
  const clean = printable(text.toWellFormed()).replace(/[\ufffe\uffff]/g, '');
  if (clean.length <= longest) return clean;
  const note = `… [cut: the whole text is in ${wholeIn}]`;
  return clean.slice(0, longest - note.length).replace(/\p{Surrogate}$/u, '') + note;
}
