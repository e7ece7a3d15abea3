/** Finds the header among the first rows of a table, below any titles. */
import { tally } from '../../core/mapping.js';
import { type Header, type Row, width } from './grid.js';

export const ROWS_ABOVE_HEADER = 50;

/** How many of the wanted columns these titles name. A row that names none cannot be the header. */
export type HeaderScore = (titles: string[]) => number;

/** A row that may run over several lines. */
export type TopRow = Row & Pick<Header, 'lastLine'>;

/**
 * The first row that names the most of the wanted columns. A later row that names as many is data, such as a cell
 * "Company" in the column "Type", unless the first one is only a title above a wider table.
 */
export function findHeader(top: TopRow[], score: HeaderScore): Header | undefined {
  let best: Header | undefined;
  for (const [index, row] of top.entries()) {
    if (best && row.line <= best.lastLine) continue;
    const joined = joinedHeader(row, top[index + 1]);
    const header = joined && score(joined.cells) > 0 ? joined : row;
    const lead = score(header.cells) - (best ? score(best.cells) : 0);
    if (lead > 0 || (lead === 0 && best && isTitleAbove(best, header, top))) best = header;
  }
  return best;
}

function isTitleAbove(title: Header, header: Header, top: TopRow[]): boolean {
  const above = top.filter(({ line }) => line >= title.line && line < header.line);
  if (above.some((row) => span(row) >= span(header) && width(row) > 1)) return false;
  if (width(header) <= width(title)) return false;
  const below = top.filter((row) => row.line > header.lastLine && width(row) > 0);
  const wider = below.filter((row) => span(row) > span(title) || width(row) > width(title));
  const standsApart = above.some((row) => width(row) === 0);
  // A spreadsheet pads a title to the width of the table.
  const isPaddedTitle = width(title) === 1 && title.cells.length > 1 && above.every((row) => width(row) <= 1);
  if (standsApart || (isPaddedTitle && title.cells.some((cell) => cell && header.cells.includes(cell))))
    return below.length > 0;
  return wider.length >= Math.max(1, isPaddedTitle ? 1 : below.length / 2);
}

/** How many columns a row spans, with the empty ones before its last cell. */
function span({ cells }: Row): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}

/** Two rows are one header if a title stands over several others, or if a title is repeated under itself. */
function joinedHeader(upper: TopRow, lower: TopRow | undefined): Header | undefined {
  if (!lower || new Set(upper.cells.filter(Boolean)).size < 2) return undefined;
  const columns = twoRowTitles(upper.cells, lower.cells);
  const single = columns.filter(({ isGrouped }) => !isGrouped);
  const hasGroups = single.length < columns.length;
  const isRestClear = single.every(({ above, below }) => !above || !below || above === below);
  const repeated = single.filter(({ above, below }) => above !== '' && above === below);
  const repeatsSome = repeated.length > 0 && columns.some(({ above, below }) => above !== below);
  if (!(hasGroups && isRestClear) && !repeatsSome) return undefined;

  const counts = tally(columns.map(({ below }) => below));
  const cells = columns.map(({ above, below, isGrouped }) => {
    if (!isGrouped) return above || below;
    return counts.get(below) === 1 ? below : `${above} ${below}`;
  });
  return { ...upper, cells, lastLine: lower.lastLine, hasTwoRows: true };
}

interface TwoRowTitle {
  above: string;
  below: string;
  /** Its upper title also stands over a neighbour. */
  isGrouped: boolean;
}

/** A merged title is repeated in a sheet, and followed by empty cells in a CSV file. */
function twoRowTitles(upper: string[], lower: string[]): TwoRowTitle[] {
  const titles: TwoRowTitle[] = [];
  for (let index = 0; index < Math.max(upper.length, lower.length); index++) {
    const [above = '', below = ''] = [upper[index], lower[index]];
    const left = titles.at(-1);
    const sharesTitle = left !== undefined && left.above !== '' && (above === '' || above === left.above);
    if (sharesTitle && below !== '' && left.below !== '' && left.below !== left.above) {
      left.isGrouped = true;
      titles.push({ above: left.above, below, isGrouped: true });
    } else titles.push({ above, below, isGrouped: false });
  }
  return titles;
}
