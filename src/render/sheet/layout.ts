/** The rows of `results.csv` and `results.xlsx`. */
import type { Evidence, Verdict } from '../../core/job/claims.js';
import type { ManifestEntry } from '../../core/log/batch.js';
import { type Cell, cellCaveat, cellText, columnsOf } from '../../core/job/columns.js';
import type { CompletedResult } from '../../core/job/result.js';
import { isDisputed } from '../../evidence/verdicts.js';
import { pageUrl } from '../links.js';
import { supportOf } from '../markdown.js';
import type { ReportJob } from '../report.js';
import { lastAnswerLine, whyUnfinished } from '../trouble.js';

/** `answer` is text that a format may shorten further, because it has a file of its own. */
export type SheetValue =
  string | number | boolean | null | { day: string } | { usd: number } | { answer: string };

type OwnCells = [title: string, value: string][];

export const EVIDENCE_HEADER = ['job', 'column', 'quote', 'link', 'verdict'];

/** The columns that the jobs of a batch have between them, each in the place where it first appears. */
export class SheetLayout {
  readonly #own = new Set<string>();
  readonly #cells = new Set<string>();
  readonly #dates = new Set<string>();
  readonly #fields = new Set<string>();
  #hasAnswers = false;

  constructor(private readonly compares: boolean) {}

  add({ key, row, vars, job }: ManifestEntry): void {
    for (const [title] of ownCellsOf({ key, row, vars, title: '' })) this.#own.add(title);
    for (const { name, type } of columnsOf(job.columns)) {
      this.#cells.add(name);
      if (type === 'date') this.#dates.add(name);
    }
    const fields = Object.keys((job.outputSchema?.properties as object | undefined) ?? {});
    for (const field of fields) this.#fields.add(field);
    this.#hasAnswers ||= !job.columns && fields.length === 0;
  }

  get cellNames(): string[] {
    return [...this.#cells];
  }

  /** A title that the user's sheet has already gets a number. */
  get header(): string[] {
    const ours = [
      ...(this.#hasAnswers ? ['answer'] : []),
      'status',
      'cost',
      ...(this.compares ? ['change', 'what changed'] : []),
      'notes',
    ];
    const taken = new Set<string>();
    return [...this.#own, ...this.#cells, ...this.#fields, ...ours].map((wish) => {
      let title = wish;
      for (let copy = 2; taken.has(title.toLowerCase()); copy++) title = `${wish} (${copy})`;
      taken.add(title.toLowerCase());
      return title;
    });
  }

  /** A job that did not finish has its own columns, its status and why, and its last answer if it shows one. */
  rowOf(job: ReportJob): SheetValue[] {
    const result = completedResultOf(job);
    const own = new Map(ownCellsOf({ ...job, title: job.details?.prompt ?? job.title }));
    const cells = new Map(Object.entries(result?.cells ?? {}));
    const output = new Map<string, unknown>(Object.entries(result?.output ?? {}));
    return [
      ...[...this.#own].map((title) => own.get(title) ?? null),
      ...[...this.#cells].map((name) => valueOfCell(cells.get(name), this.#dates.has(name))),
      ...[...this.#fields].map((name) => valueOfField(output.get(name))),
      ...(this.#hasAnswers ? [result ? { answer: result.answer } : null] : []),
      job.status,
      { usd: job.costUsd },
      ...(this.compares
        ? [job.change ?? null, job.change === 'unchanged' ? null : (job.comparison?.summary ?? null)]
        : []),
      [job.status !== 'completed' && whyUnfinished(job), lastAnswerLine(job), result && doubtsIn(result)]
        .filter(Boolean)
        .join(' ') || null,
    ];
  }
}

/** One for each passage behind a cell, or behind the answer of a job without columns. */
export function evidenceRowsOf(job: ReportJob): SheetValue[][] {
  const result = completedResultOf(job);
  const rowsOf = (
    column: string,
    { evidence, verdict }: { evidence: Evidence[]; verdict: Verdict | null },
  ): SheetValue[][] =>
    evidence.map((each) => [job.key, column, each.quote, pageUrl(each) ?? each.url, verdict]);
  return result?.cells
    ? Object.entries(result.cells).flatMap(([column, cell]) => rowsOf(column, cell))
    : (result?.claims ?? []).flatMap((claim) => rowsOf('answer', claim));
}

/** The whole answer that a row shows: its own, or else its last one. */
export function completedResultOf({ details, lastResult }: ReportJob): CompletedResult | undefined {
  return details?.result?.status === 'completed' ? details.result : lastResult;
}

/** A job that came from no sheet has its key, and its variables or its question. */
export function ownCellsOf({
  key,
  row,
  vars,
  title,
}: Pick<ReportJob, 'key' | 'row' | 'vars' | 'title'>): OwnCells {
  const variables = Object.entries(vars ?? {});
  return (
    row ?? [['id', key], ...(variables.length > 0 ? variables : ([['prompt', title]] satisfies OwnCells))]
  );
}

function valueOfCell(cell: Cell | undefined, isDate: boolean): SheetValue {
  if (!cell) return null;
  const { value } = cell;
  // Another job may have a column of the same name and another type.
  if (isDate && typeof value === 'string' && /^\d{4}-\d\d-\d\d$/.test(value)) return { day: value };
  return value ?? cellText(cell);
}

function valueOfField(value: unknown): SheetValue {
  if (value === undefined || value === null) return null;
  return typeof value === 'object' ? JSON.stringify(value) : (value as SheetValue);
}

/** A value travels without its report, so what puts it in doubt stands in its row. */
function doubtsIn(result: CompletedResult): string | undefined {
  const caveats = Object.entries(result.cells ?? {}).flatMap(([column, cell]) => {
    const caveat = cellCaveat(cell);
    return caveat ? `${column}: ${caveat}` : [];
  });
  if (caveats.length > 0) return caveats.join('; ');
  return result.claims.some(isDisputed) ? supportOf(result) : result.warnings[0];
}
