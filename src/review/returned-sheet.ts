/** A sheet that a person hands back: its columns are found by title, and its rows by what they are about. */
import { LonghaulError } from '../core/errors.js';
import { unguarded } from '../core/formula-guard.js';
import { isJobStatus } from '../core/job/batch-result.js';
import type { ReviewNote } from '../core/job/notes.js';
import { groupBy, tally } from '../core/mapping.js';
import { excerpt } from '../core/text.js';
import type { Row, Table } from '../jobs/files/grid.js';
import { readTableFile } from '../jobs/files/table-file.js';
import { placeOf } from '../jobs/files/text-file.js';
import { looseName } from '../jobs/template.js';
import { readStamp, spelling, type Stamp, STAMP_TITLE } from '../render/sheet/stamp.js';
import { type BatchTable, columnNamed, type TableRow } from './batch-table.js';
import type { Typed } from './typed-values.js';

export interface MatchedRow {
  line: Row;
  /** Several, if the batch has the same row more than once. */
  rows: [TableRow, ...TableRow[]];
  stamp: Stamp | undefined;
}

interface IdentifyingColumn {
  at: number;
  textOf: (row: TableRow) => string;
}

export class ReturnedSheet {
  /** The rows of the sheet that are rows of the batch, hidden or not. */
  readonly matched: MatchedRow[] = [];
  /** Longhaul wrote it, so a cell that is empty has been emptied. */
  readonly isResults: boolean;
  readonly #unmatched: Row[] = [];

  private constructor(
    readonly path: string,
    private readonly sheet: Table,
    private readonly table: BatchTable,
  ) {
    this.isResults = sheet.header.cells.includes(STAMP_TITLE) || hasJobStatuses(sheet, table);
  }

  static async read(path: string, table: BatchTable): Promise<ReturnedSheet> {
    const titles = [...table.ownTitles, ...table.titles.values(), ...table.titles.keys()];
    const known = new Set([...titles, 'key', 'right', 'correct value', STAMP_TITLE].map(looseName));
    const sheet = await readTableFile(path, {
      score: (cells) => new Set(cells.map(looseName).filter((name) => name && known.has(name))).size,
      wanted: `the columns of ${table.id} (${excerpt([...new Set(titles)].join(', '), 300)})`,
      warn: () => undefined,
    });
    const returned = new ReturnedSheet(path, sheet, table);
    returned.#matchRows();
    return returned;
  }

  get notes(): ReviewNote[] {
    const { path, table } = this;
    const notes: ReviewNote[] = [];
    const lines = this.#unmatched.map(({ line }) => line);
    if (lines.length > 0) notes.push({ kind: 'sheet_rows_unknown', path, batch: table.id, lines });
    const columns = this.#formerColumns();
    if (columns.length > 0) notes.push({ kind: 'sheet_columns_unknown', path, batch: table.id, columns });
    return notes;
  }

  /** It is a sample that `audit` wrote. */
  get isAudit(): boolean {
    const has = (title: string): boolean => this.positionOf(title) !== undefined;
    return has('key') && has('column') && (has('right') || has('correct value')) && !this.isResults;
  }

  positionOf(title: string): number | undefined {
    const { cells } = this.sheet.header;
    const name = looseName(title);
    const exact = cells.indexOf(spelling(title));
    const found = exact >= 0 ? exact : cells.findIndex((cell) => name !== '' && looseName(cell) === name);
    return found < 0 ? undefined : found;
  }

  /** Where the batch's columns are. In a results sheet, one is numbered if the user's own file has one of its name. */
  columnPositions(): Map<string, number> {
    const positions = new Map<string, number>();
    for (const [name, title] of this.table.titles) {
      const position = this.positionOf(title) ?? (this.isResults ? undefined : this.positionOf(name));
      if (position === undefined) continue;
      const { cells } = this.sheet.header;
      if (cells.lastIndexOf(cells[position] ?? '') !== position)
        throw new LonghaulError(
          `${this.path} has the column "${title}" twice. Rename the one that is not to be read.`,
        );
      positions.set(name, position);
    }
    if (positions.size > 0 || this.isAudit) return positions;
    const names = excerpt([...this.table.titles.keys()].join(', '), 300);
    throw new LonghaulError(`${this.path} has none of the columns of ${this.table.id}: ${names}.`);
  }

  typedAt({ cells, details }: Row, position: number | undefined): Typed {
    const { delimiter } = this.sheet;
    const detail = position === undefined ? undefined : details?.[position];
    const text = position === undefined ? '' : (cells[position] ?? '');
    return {
      text,
      number: detail?.number,
      isUnsavedFormula: detail?.formula === 'unsaved',
      isUntyped: delimiter !== undefined,
      hasDecimalComma: delimiter === ';',
    };
  }

  placeOf({ line }: Row): string {
    return placeOf(this.path, line);
  }

  /** The researched columns that have been renamed or removed since. The stamps tell them from a person's own. */
  #formerColumns(): string[] {
    const wasWritten = (title: string, at: number): boolean =>
      this.matched.some(({ line, stamp }) => {
        const { text, number } = this.typedAt(line, at);
        return [number ?? text, text.toLowerCase(), null].some((value) => stamp?.had(title, value));
      });
    const current = new Set([...this.table.titles.keys(), ...this.table.ownTitles].map(looseName));
    return this.sheet.header.cells.filter(
      (title, at) => !current.has(looseName(title)) && wasWritten(title, at),
    );
  }

  #matchRows(): void {
    const { path, sheet, table, isAudit } = this;
    const nameAt = this.positionOf('column');
    const identifying = this.#identifyingColumns();
    const stampAt = sheet.header.cells.indexOf(STAMP_TITLE);
    if (identifying.length === 0 && stampAt < 0) {
      const wanted = table.keyTitle ?? table.subjectTitles[0] ?? 'key';
      throw new LonghaulError(
        `${path} has no column "${wanted}", by which the rows of ${table.id} are known.`,
      );
    }
    const lookUps = [spelling, roughly].map((plain) => {
      const index = groupBy(table.rows, (row) =>
        JSON.stringify(identifying.map(({ textOf }) => plain(unguarded(textOf(row))))),
      );
      return ({ cells }: Row) =>
        index.get(JSON.stringify(identifying.map(({ at }) => plain(unguarded(cells[at] ?? '')))));
    });
    const byMark = groupBy(table.rows, ({ mark }) => mark);

    const copies = tally(sheet.rows.map(({ cells }) => cells[stampAt]));

    for (const line of sheet.rows) {
      const stamp = readStamp(line.cells[stampAt]);
      const named =
        identifying.length === 0 ? [] : (lookUps.map((lookUp) => lookUp(line)).find(Boolean) ?? []);
      const isOneRow = new Set(named.map(({ mark }) => mark)).size === 1;
      // The stamp finds a row whose name was edited. A stamp that appears twice is not used, since one row is then a
      // copy.
      const stamped = copies.get(line.cells[stampAt]) === 1 ? byMark.get(stamp?.row ?? '') : undefined;
      const rows: TableRow[] = isOneRow ? named : (stamped ?? []);
      const [first, ...others] = rows;
      if (first && (!isAudit || columnNamed(first, this.typedAt(line, nameAt).text)))
        this.matched.push({
          line,
          rows: [first, ...others],
          stamp: stamp?.row === first.mark ? stamp : undefined,
        });
      else this.#unmatched.push(line);
    }
    if (this.matched.length === 0) throw new LonghaulError(`No row of ${path} is a row of ${table.id}.`);
  }

  /** The key, or else the cells that the question was made from. */
  #identifyingColumns(): IdentifyingColumn[] {
    const { keyTitle, subjectTitles } = this.table;
    const byKey = (...titles: string[]): IdentifyingColumn[] => {
      const at = titles.map((title) => this.positionOf(title)).find((position) => position !== undefined);
      return at === undefined ? [] : [{ at, textOf: ({ key }: TableRow) => key }];
    };
    if (this.isAudit) return byKey('key');
    const key = keyTitle === undefined ? [] : byKey(keyTitle);
    const subject = subjectTitles.flatMap((title) => {
      const at = this.positionOf(title);
      return at === undefined ? [] : [{ at, textOf: ({ own }: TableRow) => own.get(title) ?? '' }];
    });
    return [key, subject, byKey('key', 'id')].find((columns) => columns.length > 0) ?? [];
  }
}

/** A person's own sheet can have columns called `status` and `cost` too, so the statuses must be those of jobs. */
function hasJobStatuses({ header, rows }: Table, { statusTitles }: BatchTable): boolean {
  const [statusAt = -1, costAt = -1] = statusTitles.map((title) => header.cells.indexOf(title));
  const statuses = rows.map(({ cells }) => cells[statusAt]).filter(Boolean);
  return costAt >= 0 && statuses.length > 0 && statuses.every(isJobStatus);
}

/** Without its case, and without the zeros that a spreadsheet drops from 007. */
function roughly(text: string): string {
  const plain = spelling(text).toLowerCase();
  return /^\d{1,15}(\.\d+)?$/.test(plain) ? String(Number(plain)) : plain;
}
