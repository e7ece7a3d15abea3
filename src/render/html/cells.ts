/** A cell as the table shows it, and all that is known of it in its row's panel. */
import type { Claim } from '../../core/job/claims.js';
import {
  type Cell,
  cellCaveat,
  cellText,
  type CellValue,
  type Column,
  isUnknown,
} from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import { disputesOf } from '../trouble.js';
import { quoteView } from './changes.js';
import { day, type Tone, VERDICT_TONES } from './format.js';

/** A row's cells by column. */
export type Cells = Map<string, Cell>;

type Heading = Pick<Column, 'name' | 'description'>;

export interface Label {
  text: string;
  tone: Tone;
}

const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 20 });

/** With its digits grouped, unless it is a year. */
function valueText(value: CellValue, { name, description }: Heading): string {
  if (typeof value !== 'number') return cellText({ value });
  const isYear =
    /^(1\d|20)\d\d$/.test(String(value)) && /\b(year|founded|since|when)\b/i.test(`${name} ${description}`);
  return isYear || String(value).includes('e') ? String(value) : NUMBER.format(value);
}

/** The text of a cell. It is empty if the value is unknown, because the cell's label then says why. */
export function shownText(cell: Cell, column: Heading): string {
  if (cell.value !== null) return valueText(cell.value, column);
  return isUnknown(cell) && !cell.corrected ? '' : cellText(cell);
}

/** The label of a doubtful cell. "Not found" is not doubtful, since the research did look. */
export function doubtOf(cell: Cell): Label | undefined {
  const text = cellCaveat(cell) ?? (isUnknown(cell) ? cellText(cell) : undefined);
  if (text === undefined) return undefined;
  return { text, tone: cell.verdict && !cell.doubt ? VERDICT_TONES[cell.verdict] : 'warn' };
}

/** The label of a cell whose value comes from a correction or a repair. */
export function originOf({ corrected, earlier }: Cell): Label | undefined {
  if (corrected) return { text: 'corrected', tone: 'live' };
  return earlier && { text: 'repaired', tone: 'live' };
}

/** `earlierRows` are those of the row's earlier answers, newest first. */
export function cellView(column: Heading, cell: Cell, earlierRows: Cells[]): object {
  const { value, verdict } = cell;
  const supported = verdict === 'supported' && { text: verdict, tone: VERDICT_TONES[verdict] };
  return {
    column: column.name,
    text: shownText(cell, column),
    isEmpty: value === null,
    labels: [doubtOf(cell) ?? supported, originOf(cell)].filter(Boolean),
    found: cell.found === undefined ? undefined : valueText(cell.found, column),
    grounds: groundsView(cell.foundBy ?? cell),
    history: historyOf(column, cell, earlierRows),
  };
}

/** What a cell or a listed item cites, after the passage that contradicts it if there is one. */
export function groundsView({ evidence, verdict, passage }: Omit<Claim, 'text'>): object {
  const [dispute] = disputesOf([{ text: '', evidence, verdict, passage }]);
  const against = verdict === 'contradicted' && passage !== undefined ? dispute : undefined;
  return {
    against: against && quoteView(against),
    evidence: evidence
      .filter(({ quote }) => quote !== passage)
      .map((each) => quoteView({ ...each, quote: excerpt(each.quote, 600) })),
  };
}

function historyOf(column: Heading, cell: Cell, earlierRows: Cells[]): string[] {
  const { asOf, corrected, earlier, found } = cell;
  const said = ({ value, verdict }: Pick<Cell, 'value' | 'verdict'>): string =>
    excerpt(valueText(value, column), 200) + (verdict && verdict !== 'supported' ? ` (${verdict})` : '');
  const lines = [];
  if (found !== undefined)
    lines.push(`${day(asOf)}: the research found ${said({ value: found, verdict: null })}`);
  if (corrected)
    lines.push(
      `${day(corrected.at)}: a person corrected it from ${said({ value: corrected.was, verdict: null })}`,
    );
  else if (earlier) lines.push(`${day(asOf)}: repaired. It was ${said(earlier)}`);
  else lines.push(`As of ${day(asOf)}`);
  const known = earlierRows.flatMap((row) => row.get(column.name) ?? []).filter((then) => !isUnknown(then));
  // Of consecutive answers with the same value, only the oldest is listed. It shows since when the value has held.
  for (const then of known.filter(({ value }, index) => value !== known[index + 1]?.value))
    lines.push(`On ${day(then.asOf)} it was ${then.value === cell.value ? 'the same' : said(then)}`);
  return lines;
}
