import { stripVTControlCharacters } from 'node:util';

/** Control characters other than newline and tab, and the marks that reorder text. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Removes all that could control a terminal, whether we print the text or someone prints a file that holds it. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}

/** A path or a name as one argument of a command that we offer. */
export function shellWord(text: string): string {
  return /^[\w./:@+,=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * One line of a log. The text may come from a server, so further lines are marked as quoted and cannot imitate ours.
 */
export function quotedLine(text: string): string {
  return printable(text).replace(/[\n\u2028\u2029]/g, '\n  | ');
}
