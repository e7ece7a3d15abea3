import { stripVTControlCharacters } from 'node:util';

/** Control characters other than newline and tab, and the marks that reorder text. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot steer a terminal, whether we print it or someone prints the file that holds it. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '');
}

/** A path or a name as one argument of a command that we offer. */
export function shellWord(text: string): string {
  return /^[\w./:@+,=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** One line of a log. A line break inside it may be a server's, so what follows is marked as quoted, and cannot pass for our advice. */
export function quotedLine(text: string): string {
  return printable(text).replace(/[\n\u2028\u2029]/g, '\n  | ');
}
