/** Which cells are right, by what a reader typed beside them or by their known values. */
import { type CellValue, cellCaveat, type Column, isSameText } from '../core/job/columns.js';
import type { DrawnCell } from '../core/log/review.js';
import { numbersIn } from '../evidence/numbers/read.js';
import type { Row } from '../jobs/files/grid.js';
import { columnNamed, type TableRow } from './batch-table.js';
import type { ReturnedSheet } from './returned-sheet.js';
import { readingsOf, shows, type Typed } from './typed-values.js';

export interface JudgedCell extends DrawnCell {
  outcome: 'right' | 'wrong' | 'not_found' | 'undecided' | 'unjudged';
  expected: CellValue;
  /** What the sheet has for it. */
  given: string;
}

interface SampleLine {
  line: Row;
  column: Column;
  /** The cell as the research left it, for a line that is in no sample. */
  researched: DrawnCell;
}

const YES_OR_NO = { type: 'boolean', description: '' } as const;
/** How people write that they do not know a value either. */
const UNKNOWN = /^([-–—?]+|n\/a|unknown|tbd)$/i;

/** A cell is judged as it was drawn, whatever has corrected or repaired it since. */
export function readJudgements(
  sheet: ReturnedSheet,
  samples: DrawnCell[][],
): { judgements: JudgedCell[]; wholeSamples: Set<string> } {
  const [nameAt, valueAt, rightAt, expectedAt] = ['column', 'value', 'right', 'correct value'].map((title) =>
    sheet.positionOf(title),
  );
  const lines = sheet.matched.flatMap(({ line, rows: [row] }): SampleLine[] => {
    const column = columnNamed(row, sheet.typedAt(line, nameAt).text);
    if (!column) return [];
    return [{ line, column, researched: researchedCell(row, column) }];
  });
  const sample = sampleOf(lines, samples, ({ line, column }, { value }) =>
    valueAt === undefined ? true : shows(sheet.typedAt(line, valueAt), column, value),
  );

  const judgements = new Map<string, JudgedCell>();
  for (const { line, column, researched } of lines) {
    const id = idOf(researched);
    const cell = sample.get(id) ?? researched;
    const judgement = judgeLine(cell, column, sheet.typedAt(line, rightAt), sheet.typedAt(line, expectedAt));
    const twin = judgements.get(id);
    if (!twin || twin.outcome === 'unjudged') judgements.set(id, judgement);
    else if (![twin.outcome, 'unjudged'].includes(judgement.outcome))
      judgements.set(id, { ...twin, outcome: 'undecided', given: `${twin.given}; ${judgement.given}` });
  }

  // A column is no longer a random sample if a drawn cell was skipped, or another cell was added.
  const isJudged = (id: string): boolean => ['right', 'wrong'].includes(judgements.get(id)?.outcome ?? '');
  const wholeSamples = new Set([...sample.values()].map(({ column }) => column));
  for (const [id, { column }] of [...sample, ...judgements])
    if (isJudged(id) !== sample.has(id)) wholeSamples.delete(column);
  return { judgements: [...judgements.values()], wholeSamples };
}

/** The sample that the sheet was written from: the one that has most of its cells, and fewest others. */
function sampleOf(
  lines: SampleLine[],
  samples: DrawnCell[][],
  isShownIn: (line: SampleLine, cell: DrawnCell) => boolean,
): Map<string, DrawnCell> {
  const ranked = samples.map((cells) => {
    const byId = new Map(cells.map((cell) => [idOf(cell), cell]));
    const shared = lines.flatMap((line) => {
      const cell = byId.get(idOf(line.researched));
      return cell ? [isShownIn(line, cell)] : [];
    });
    return { byId, shared: shared.length, same: shared.filter(Boolean).length };
  });
  const [best] = ranked.sort((a, b) => b.shared - a.shared || b.same - a.same || a.byId.size - b.byId.size);
  return best?.byId ?? new Map<string, DrawnCell>();
}

function researchedCell({ key, researched }: TableRow, { name }: Column): DrawnCell {
  const cell = researched?.[name];
  const wasMarked = cell !== undefined && cellCaveat(cell) !== undefined;
  return { key, column: name, value: cell?.value ?? null, wasMarked };
}

function judgeLine(cell: DrawnCell, column: Column, right: Typed, correctValue: Typed): JudgedCell {
  const judgement = { ...cell, expected: expectedIn(correctValue, column), given: right.text };
  const [isRight] = readingsOf(right, YES_OR_NO);
  if (typeof isRight === 'boolean') return { ...judgement, outcome: isRight ? 'right' : 'wrong' };
  if (right.text !== '') return { ...judgement, outcome: 'undecided' };
  if (correctValue.text === '' || cell.value === null) return { ...judgement, outcome: 'unjudged' };
  return { ...judgement, outcome: compared(cell.value, correctValue, column), given: correctValue.text };
}

/** Known values judge the research, so a cell that a person has corrected since still counts as wrong. */
export function judgeKnownValues(sheet: ReturnedSheet): JudgedCell[] {
  const positions = sheet.columnPositions();
  const judgements = new Map<string, JudgedCell>();
  for (const {
    line,
    rows: [row],
  } of sheet.matched) {
    for (const column of row.columns) {
      const known = sheet.typedAt(line, positions.get(column.name));
      const isChoice = Array.isArray(column.type) && column.type.some((each) => isSameText(each, known.text));
      if (readingsOf(known, column).includes(null) || (UNKNOWN.test(known.text) && !isChoice)) continue;
      const cell = researchedCell(row, column);
      const judgement: JudgedCell = {
        ...cell,
        outcome: cell.value === null ? 'not_found' : compared(cell.value, known, column),
        expected: expectedIn(known, column),
        given: known.text,
      };
      const twin = judgements.get(idOf(judgement));
      const isInConflict = twin !== undefined && twin.outcome !== judgement.outcome;
      judgements.set(
        idOf(judgement),
        isInConflict ? { ...twin, outcome: 'undecided', given: `${twin.given}; ${known.text}` } : judgement,
      );
    }
  }
  return [...judgements.values()];
}

/** An ambiguous value is still wrong if none of its readings is the cell's. */
function compared(
  value: NonNullable<CellValue>,
  known: Typed,
  column: Column,
): 'right' | 'wrong' | 'undecided' {
  const readings = readingsOf(known, column);
  if (readings.length === 0) return 'undecided';
  const isSame =
    shows(known, column, value) || (column.type === 'text' && isSameText(String(value), known.text));
  if (isSame) return readings.length === 1 ? 'right' : 'undecided';
  if (typeof value === 'number') return isRoundedTo(value, known, readings) ? 'undecided' : 'wrong';
  return column.type === 'text' && isAlike(String(value), known.text) ? 'undecided' : 'wrong';
}

/** "1.2m" neither confirms 1,234,567 nor refutes it. */
function isRoundedTo(value: number, known: Typed, readings: CellValue[]): boolean {
  const [figure] = known.number === undefined ? numbersIn(known.text) : [];
  const step = figure?.step ?? 0;
  return step > 1 && readings.some((reading) => Math.abs(Number(reading) - value) <= step / 2);
}

/** "Dr Ana Núñez" and "Nunez, Ana" may be one person: one text has all the words of the other. */
function isAlike(a: string, b: string): boolean {
  const wordsOf = (text: string): string[] =>
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  const [fewer = [], more = []] = [wordsOf(a), wordsOf(b)].sort((x, y) => x.length - y.length);
  return fewer.length > 0 && (fewer.join('') === more.join('') || fewer.every((word) => more.includes(word)));
}

function expectedIn(typed: Typed, column: Column): CellValue {
  const [value, ...others] = readingsOf(typed, column);
  return value === undefined || others.length > 0 ? typed.text : value;
}

function idOf({ key, column }: DrawnCell): string {
  return JSON.stringify([key, column]);
}
