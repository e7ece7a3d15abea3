/** A researched cell in a sheet: its value, how it looks, and the evidence that can be reached from it. */
import type { Claim, Evidence } from '../../core/job/claims.js';
import { type Cell, cellCaveat, cellText, type Column } from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import { pageUrl, passageUrl } from '../links.js';
import { isoDay } from '../words.js';
import { asDate, grouped, type Look, type SheetCell, type SheetValue } from './values.js';

export const EVIDENCE_TITLES = ['job', 'column', 'quote', 'link', 'verdict'];

/** A cell's note shows this much. The sheet Evidence has all of it. */
const IN_NOTE = { quotes: 2, characters: 260 };

export function sheetCellOf(cell: Cell | undefined, column: Column): SheetCell {
  return cell
    ? { value: sheetValueOf(cell, column), look: lookOf(cell), note: noteOn(cell) }
    : { value: null };
}

export function sheetValueOf(cell: Cell, { type }: Pick<Column, 'type'>): SheetValue {
  const { value } = cell;
  if (typeof value === 'number') return grouped(value);
  // Another job may have a column of the same name and another type.
  if (typeof value === 'string' && type === 'date') return asDate(value);
  return value ?? cellText(cell);
}

/** One for each passage behind a cell, or behind the answer of a job without columns. */
export function evidenceRowsOf(
  key: string,
  cells: Record<string, Cell> | undefined,
  claims: Claim[] = [],
): SheetCell[][] {
  const cited = cells ? Object.entries(cells) : claims.map((claim) => ['answer', claim] as const);
  return cited.flatMap(([column, { evidence, verdict }]) =>
    evidence.map((each) => [
      { value: key },
      { value: column },
      { value: each.quote },
      sourceCellOf(each),
      { value: verdict },
    ]),
  );
}

/** A click on it opens the page at the quote. */
export function sourceCellOf(evidence: Evidence): SheetCell {
  return { value: sourceOf(evidence), link: passageUrl(evidence) };
}

/** The address of a page, or else the name of a file and the page in it. */
function sourceOf(evidence: Evidence): string {
  const { url, title, page } = evidence;
  return pageUrl(evidence) ?? `${url ?? title}${page === undefined ? '' : `, page ${page}`}`;
}

function lookOf(cell: Cell): Look | undefined {
  if (cell.doubt !== undefined || cellCaveat(cell) !== undefined) return 'doubt';
  if (cell.corrected) return 'corrected';
  return cell.value === null ? 'empty' : undefined;
}

function noteOn(cell: Cell): string {
  const { corrected, earlier, evidence, found, passage } = cell;
  const shown = (value: Cell['value']): string => excerpt(cellText({ value }), IN_NOTE.characters);
  if (corrected) {
    const conflict =
      found === undefined ? '' : `\nConflict: research of ${isoDay(cell.asOf)} found ${shown(found)}.`;
    return `Corrected by a person on ${isoDay(corrected.at)}. It was: ${shown(corrected.was)}.${conflict}`;
  }
  const label = cell.value === null ? cellText(cell) : (cellCaveat(cell) ?? cell.verdict ?? 'not checked');
  const quotes = evidence
    .slice(0, IN_NOTE.quotes)
    .map((each) => `“${excerpt(each.quote, IN_NOTE.characters)}”\n${sourceOf(each)}`);
  const against = evidence.some(({ quote }) => quote === passage) ? undefined : passage;
  const lines = [
    `${label}, as of ${isoDay(cell.asOf)}`,
    against !== undefined &&
      `The source says: “${excerpt(against, IN_NOTE.characters)}”\nThe research had cited:`,
    ...quotes,
    evidence.length > quotes.length && `${evidence.length - quotes.length} more on the sheet Evidence.`,
    earlier && `Before its repair: ${shown(earlier.value)}.`,
  ];
  return lines.filter(Boolean).join('\n');
}
