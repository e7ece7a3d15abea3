/** The table, with a row for each job. The page's script sorts by any column, and applies any filter that is listed here. */
import type { Cell, Column } from '../../core/job/columns.js';
import { excerpt, labelOf } from '../../core/text.js';
import { VERDICTS } from '../../evidence/verdicts.js';
import { describeAudit } from '../audit.js';
import { CHANGE_WORDS } from '../changes.js';
import type { Digest } from '../digest.js';
import { answerIsOutput } from '../markdown/answer.js';
import { isUnpriced, moneyColumn } from '../money.js';
import type { Report } from '../report.js';
import { completedResultOf, type ReportJob } from '../report-job.js';
import { claimsIn, countVerdicts, uncitedOf } from '../support.js';
import { whyUnfinished } from '../trouble.js';
import { inWords } from '../words.js';
import { doubtOf, type Label, originOf, shownText } from './cells.js';
import {
  CHANGE_TONES,
  day,
  labelBesideKey,
  type Tone,
  TONES,
  VERDICT_TONES,
  withoutMarkup,
} from './format.js';
import { cellAnchorOf, cellsOf } from './job.js';
import { render } from './templates.js';

interface TableCell {
  text: string;
  /** Shows the text as a badge. */
  tone?: Tone;
  /** Below the text. */
  note?: Label;
  /** Further classes in the style sheet. */
  marks?: string[];
  /** What to sort by, where the text will not do. An empty string is sorted last. */
  order?: number | '';
  /** What to add to the row's link to get a link to this cell. */
  place?: string;
}

/** A row's cells by column, each with its place in the row's panel. */
type OwnCells = Map<string, { cell: Cell; index: number }>;

interface TableColumn {
  title: string;
  /** Its classes in the style sheet. */
  kind: string;
  description?: string;
  cell(job: ReportJob, own: OwnCells): TableCell;
  /** For its heading, once every row has been made. */
  notes?(): string[];
}

/** A browser takes seconds to lay out thousands of rows, so the script shows this many at a time. */
const ROWS_AT_ONCE = 200;
/** With more researched columns than this, a printed row is a block of its own. */
const MOST_PRINTED_ACROSS = 5;

const FILTERS = ['cell', 'verdict', 'change', 'status'] as const;
type Filter = (typeof FILTERS)[number];

export class Table {
  readonly #columns: TableColumn[];
  readonly #isWide: boolean;
  /** Each filter's choices: the tag of the rows that it lets through, and its words. */
  readonly #filters = new Map(FILTERS.map((name) => [name, new Map<string, string>()]));
  #rows = 0;

  constructor(report: Report) {
    const money = moneyColumn(report.jobs.map(({ costUsd }) => costUsd));
    const researched = [...(report.layout?.columns.values() ?? [])].map((column) =>
      valueColumn(column, report),
    );
    this.#isWide = researched.length > MOST_PRINTED_ACROSS;
    this.#columns = [
      ...(researched.length > 0 ? researched : ANSWER_COLUMNS),
      ...(report.compared ? [{ title: 'Change', kind: 'change', cell: changeCell }] : []),
      { title: 'Status', kind: 'state', cell: statusCell },
      { title: 'Cost', kind: 'cost number', cell: (job) => costCell(job, money) },
    ];
  }

  /** `href` leads to the job's panel, if it has one. */
  row(job: ReportJob, href: string | undefined): string {
    const tags = choicesFor(job).map(({ filter, text }) => {
      const tag = `${filter}:${text.replaceAll(' ', '_')}`;
      this.#filters.get(filter)?.set(tag, text);
      return tag;
    });
    const own: OwnCells = new Map([...cellsOf(job)].map(([name, cell], index) => [name, { cell, index }]));
    const cells = this.#columns.map((column) => {
      const { marks = [], place, ...cell } = column.cell(job, own);
      return {
        ...cell,
        classes: [column.kind, ...marks].join(' '),
        title: this.#isWide && column.title,
        href: href && place !== undefined && href + place,
      };
    });
    return render('row', {
      key: job.key,
      label: labelBesideKey({ key: job.key, label: labelOf(job) }),
      href,
      tags: tags.join(' '),
      isLate: ++this.#rows > ROWS_AT_ONCE,
      cells,
    });
  }

  /** The headings and filters, once every row has been made. */
  head({ verdicts }: Digest): object {
    return {
      columns: this.#columns.map((column) => ({ ...column, notes: column.notes?.() ?? [] })),
      isChecked: Object.keys(verdicts).length > 0,
      isWide: this.#isWide,
      rowsAtOnce: ROWS_AT_ONCE,
      filters: [...this.#filters].flatMap(([name, choices]) =>
        choices.size > 0 ? { name, choices: [...choices].sort() } : [],
      ),
    };
  }
}

const ANSWER_COLUMNS: TableColumn[] = [
  { title: 'Answer', kind: 'preview', cell: (job) => ({ text: previewOf(job), place: '' }) },
  { title: 'Supported', kind: 'claims', cell: claimsCell },
];

/** The choices in the table's filters that match this job. */
function choicesFor(job: ReportJob): { filter: Filter; text: string }[] {
  const cells = [...cellsOf(job).values()];
  const choices = {
    cell: cells.flatMap((cell) => [
      doubtOf(cell) && 'in doubt',
      cell.value === null && 'empty',
      originOf(cell)?.text,
    ]),
    status: [inWords(job.status), job.reused && 'reused'],
    change: [job.change && CHANGE_WORDS[job.change]],
    verdict: Object.keys(countVerdicts(claimsIn(completedResultOf(job) ?? job.details?.result))),
  };
  return FILTERS.flatMap((filter) =>
    [...new Set(choices[filter])].flatMap((text) => (text ? { filter, text } : [])),
  );
}

function valueColumn(column: Column, { jobs, audits }: Report): TableColumn {
  const tally = { filled: 0, checked: 0, corrected: 0, supported: 0 };
  // Rounded down, so that 100% means every cell.
  const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / whole)}%`;
  const audit = audits?.get(column.name);
  return {
    title: column.name,
    kind: column.type === 'number' ? 'datum number' : 'datum',
    description: excerpt(column.description, 200),
    cell(job, own) {
      const { cell, index = 0 } = own.get(column.name) ?? {};
      if (!cell) return { text: '' };
      if (cell.value !== null) tally.filled += 1;
      if (cell.value !== null && cell.corrected) tally.corrected += 1;
      if (cell.verdict) tally.checked += 1;
      if (cell.verdict === 'supported') tally.supported += 1;
      return { ...valueCell(cell, column, job), place: cellAnchorOf('', index) };
    },
    notes: () => [
      `${percent(tally.filled, jobs.length)} filled`,
      ...(tally.checked > 0 ? [`${percent(tally.supported, tally.filled)} supported`] : []),
      ...(tally.corrected > 0 ? [`${tally.corrected} corrected`] : []),
      ...(audit ? [`Audit: ${describeAudit(audit)}`] : []),
    ],
  };
}

function valueCell(cell: Cell, column: Column, { comparison }: ReportJob): TableCell {
  const { value, verdict } = cell;
  const doubt = doubtOf(cell);
  const hasChanged =
    comparison?.kind === 'changed' && comparison.differences.some((each) => each.column === column.name);
  const changed: Label | undefined = hasChanged ? { text: 'changed', tone: 'live' } : undefined;
  return {
    text: excerpt(shownText(cell, column), 200),
    note: doubt ?? changed ?? originOf(cell),
    marks: doubt
      ? ['doubt', doubt.tone]
      : value === null
        ? ['empty']
        : verdict === 'supported'
          ? ['sound']
          : [],
    order: value === null ? '' : typeof value === 'number' ? value : undefined,
  };
}

/** The start of a completed answer. Unfinished text is not shown here, because a table cell cannot mark it as such. */
function previewOf(job: ReportJob): string {
  const result = completedResultOf(job);
  if (!result) return excerpt(whyUnfinished(job) ?? '', 200);
  if (answerIsOutput(result)) return excerpt(result.answer, 200);
  const start = result.answer.slice(0, 1000);
  const prose = start.replace(/^(#{1,6} |\||```).*$/gm, '').trim() || start;
  return excerpt(withoutMarkup(prose), 200);
}

function claimsCell(job: ReportJob): TableCell {
  const result = completedResultOf(job) ?? job.details?.result;
  const claims = claimsIn(result);
  const counts = countVerdicts(claims);
  const worst = VERDICTS.find((verdict) => counts[verdict]);
  if (!worst) return { text: '' };
  const { supported = 0 } = counts;
  const uncited = uncitedOf(result).length;
  return {
    text: `${supported} of ${claims.length}`,
    note: aside(uncited > 0 && `${uncited} uncited`),
    tone: VERDICT_TONES[worst],
    order: supported / claims.length,
  };
}

function changeCell({ change = 'unknown' }: ReportJob): TableCell {
  return {
    text: CHANGE_WORDS[change],
    tone: CHANGE_TONES[change],
    order: Object.keys(CHANGE_WORDS).indexOf(change),
  };
}

function statusCell({ status, lastAnswer }: ReportJob): TableCell {
  return {
    text: inWords(status),
    tone: TONES[status],
    note: aside(lastAnswer && `answer of ${day(lastAnswer.asOf)}`),
  };
}

function costCell(
  { status, costUsd, reused, details }: ReportJob,
  money: (usd: number) => string,
): TableCell {
  if (status === 'not_started') return { text: '' };
  return {
    text: money(costUsd),
    note: aside(reused ? 'reused' : isUnpriced(details?.result) && 'estimated'),
    order: costUsd,
  };
}

function aside(text: string | false | undefined): Label | undefined {
  return text ? { text, tone: 'idle' } : undefined;
}
