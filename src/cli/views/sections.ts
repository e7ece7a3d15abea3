/** The layout of `show`: headings with indented lines, and tables of facts. */
import { table } from './table.js';

export type Section = [heading: string, lines: (string | false | null | undefined)[]];

export function sections(parts: Section[]): string {
  const filled = parts
    .map(([heading, lines]) => [heading, lines.filter(Boolean).join('\n')] as const)
    .filter(([, body]) => body);
  return filled
    .map(([heading, body]) => (heading ? `${heading}\n${body.replace(/^(?=.)/gm, '  ')}` : body))
    .join('\n\n');
}

/** Facts without a value are left out. */
export function factTable(facts: (string | null | undefined)[][]): string {
  return table(facts.flatMap(([name, value]) => (name && value ? [[name, value]] : [])));
}
