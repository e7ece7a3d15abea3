/** The rows of `results.csv`, and of the first sheet of `results.xlsx`. */
import { isDisputed } from '../../core/job/claims.js';
import { type Cell, cellCaveat, type Column, columnsOf } from '../../core/job/columns.js';
import type { CompletedResult } from '../../core/job/result.js';
import type { ManifestEntry } from '../../core/log/batch.js';
import { numbered } from '../../core/text.js';
import { CHANGE_WORDS } from '../changes.js';
import { describeNote, isHarmless } from '../notes.js';
import { cellsShownFor, completedResultOf, ownCellsOf, type ReportJob } from '../report-job.js';
import { isRevised, supportOf } from '../support.js';
import { lastAnswerLine, whyUnfinished } from '../trouble.js';
import { isoDay } from '../words.js';
import { sheetCellOf } from './cells.js';
import { STAMP_TITLE, stampText } from './stamp.js';
import { asDate, asWritten, grouped, inDollars, type SheetCell, type SheetValue } from './values.js';

const MOST_PROMPTS = 4;
/** A column with such a cell holds codes, such as postcodes, so all its cells stay text. */
const CODE = /^(0\d+|\d{16,})$/;

/** The columns that the jobs of a batch have between them, each in the place where it first appears. */
export class SheetLayout {
  /** The first few that differ. */
  readonly prompts = new Set<string>();
  readonly #own = new Set<string>();
  readonly #codes = new Set<string>();
  readonly #columns = new Map<string, Column>();
  readonly #fields = new Set<string>();
  #hasAnswers = false;

  constructor(private readonly compares: boolean) {}

  add({ key, row, vars, job }: ManifestEntry): void {
    for (const [title, text] of ownCellsOf({ key, row, vars, title: '' })) {
      this.#own.add(title);
      if (CODE.test(text)) this.#codes.add(title);
    }
    for (const column of columnsOf(job.columns))
      if (!this.#columns.has(column.name)) this.#columns.set(column.name, column);
    const fields = Object.keys((job.outputSchema?.properties as object | undefined) ?? {});
    for (const field of fields) this.#fields.add(field);
    this.#hasAnswers ||= !job.columns && fields.length === 0;
    if (job.prompt !== undefined && this.prompts.size < MOST_PROMPTS) this.prompts.add(job.prompt);
  }

  get ownTitles(): string[] {
    return [...this.#own];
  }

  get cellNames(): string[] {
    return [...this.#columns.keys()];
  }

  /** The researched columns, by their titles in the header. */
  get columns(): Map<string, Column> {
    const titles = this.header.slice(this.#own.size);
    return new Map([...this.#columns.values()].map((column, at) => [titles[at] ?? column.name, column]));
  }

  /** The titles of Longhaul's own columns `status` and `cost`, which are numbered if the batch has such columns too. */
  get statusTitles(): string[] {
    const at = this.#own.size + this.#columns.size + this.#fields.size + Number(this.#hasAnswers);
    return this.header.slice(at, at + 2);
  }

  /** A title that the user's sheet has already gets a number. */
  get header(): string[] {
    const hasCells = this.#columns.size > 0;
    const ours = [
      ...(this.#hasAnswers ? ['answer'] : []),
      'status',
      'cost',
      ...(this.compares ? ['change', 'what changed'] : []),
      'notes',
      ...(hasCells ? ['as of', STAMP_TITLE] : []),
    ];
    const titles = [...this.#own, ...this.#columns.keys(), ...this.#fields, ...ours];
    return numbered(titles, (title) => title.toLowerCase());
  }

  /** A job that did not finish has its own columns, its status and why, its corrections, and its last answer if it shows one. */
  rowOf(job: ReportJob, answerFile: string): SheetCell[] {
    const result = completedResultOf(job);
    const own = new Map(ownCellsOf({ ...job, title: job.details?.prompt ?? job.title }));
    const cells = new Map(Object.entries(cellsShownFor(job) ?? {}));
    const output = new Map<string, unknown>(Object.entries(result?.output ?? {}));
    const notes = [
      job.status !== 'completed' && whyUnfinished(job),
      lastAnswerLine(job),
      doubtsIn(cells, result),
    ];
    const before = [...this.#own].map((title) => {
      const text = own.get(title) ?? '';
      return this.#codes.has(title) ? text : asWritten(text);
    });
    const after = [...this.#fields].map((name) => valueOfField(output.get(name)));
    if (this.#hasAnswers) after.push(result ? { answer: result.answer, file: answerFile } : null);
    after.push(job.status, inDollars(job.costUsd));
    const changeAt = this.compares ? after.length : undefined;
    if (this.compares)
      after.push(job.change ?? null, job.change === 'unchanged' ? null : (job.comparison?.summary ?? null));
    after.push(notes.filter(Boolean).join(' '));
    if (this.#columns.size > 0) {
      const values = this.cellNames.map((name) => [name, cells.get(name)?.value ?? null] as const);
      after.push(oldestDayIn([...cells.values()]), job.rowName ? stampText(job.rowName, values) : null);
    }
    return [
      ...before.map((value) => ({ value })),
      ...[...this.#columns.values()].map((column) => sheetCellOf(cells.get(column.name), column)),
      ...after.map((value, at) =>
        at === changeAt && job.change ? { value, words: CHANGE_WORDS[job.change] } : { value },
      ),
    ];
  }
}

function valueOfField(value: unknown): SheetValue {
  if (value === undefined || value === null) return null;
  if (typeof value === 'number') return grouped(value);
  return typeof value === 'object' ? JSON.stringify(value) : (value as SheetValue);
}

function oldestDayIn(cells: Cell[]): SheetValue {
  const [oldest] = cells.map(({ asOf }) => asOf).sort();
  return oldest ? asDate(isoDay(oldest)) : null;
}

/** The text of the column "notes". A sheet is often passed on without its report, so doubts must stand in the row. */
function doubtsIn(cells: Map<string, Cell>, result: CompletedResult | undefined): string | undefined {
  const caveats = [...cells].flatMap(([column, cell]) => {
    const caveat = cellCaveat(cell);
    return caveat ? `${column}: ${caveat}` : [];
  });
  if (caveats.length > 0) return caveats.join('; ');
  if (isRevised(result)) return undefined;
  if (result?.claims.some(isDisputed)) return supportOf(result);
  const note = result?.notes.find((each) => !isHarmless(each));
  return note && describeNote(note);
}
