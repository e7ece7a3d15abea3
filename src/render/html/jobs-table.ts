/** The table of jobs. The page's script sorts by any column and applies any filter that is listed here. */
import { cellCaveat, cellText, isUnknown } from '../../core/job/columns.js';
import { excerpt, labelOf } from '../../core/text.js';
import { countVerdicts, VERDICTS } from '../../evidence/verdicts.js';
import { CHANGE_WORDS } from '../changes.js';
import type { Digest } from '../digest.js';
import { answerIsOutput, claimsIn, uncitedOf } from '../markdown.js';
import { isUnpriced, moneyColumn } from '../money.js';
import type { Report, ReportJob } from '../report.js';
import { completedResultOf } from '../sheet/layout.js';
import { whyUnfinished } from '../trouble.js';
import {
  CHANGE_TONES,
  directionOf,
  type Tone,
  TONES,
  VERDICT_TONES,
  withoutMarkup,
  words,
  labelBesideKey,
} from './format.js';
import { render } from './templates.js';

interface Cell {
  text: string;
  /** In bold, before the text. */
  lead?: string;
  /** Below the text. */
  note?: string;
  noteTone?: Tone;
  /** Shows the text as a badge. */
  tone?: Tone;
  /** What to sort by, where the text will not do. */
  order?: number;
}

interface Column {
  /** Also its class in the style sheet. */
  name: string;
  title: string;
  cell(job: ReportJob): Cell;
}

interface Filter {
  name: string;
  /** The choice that lets every job through. */
  any: string;
  /** The choices that let this job through. They hold no spaces. */
  valuesOf(job: ReportJob): string[];
}

/** More would leave no room to read them. An open job and the sheet have all. */
const MOST_CELLS = 5;

const FILTERS: Filter[] = [
  {
    name: 'status',
    any: 'Any status',
    valuesOf: ({ status, reused }) => (reused ? [status, 'reused'] : [status]),
  },
  { name: 'change', any: 'Any change', valuesOf: ({ change }) => (change ? [change] : []) },
  {
    name: 'verdict',
    any: 'Any verdict',
    valuesOf: ({ details }) => Object.keys(countVerdicts(claimsIn(details?.result))),
  },
];

const PREVIEW: Column = { name: 'preview', title: 'Answer', cell: (job) => ({ text: previewOf(job) }) };

const CHANGE: Column = {
  name: 'change',
  title: 'Change',
  cell: ({ change = 'unknown' }) => ({
    text: CHANGE_WORDS[change],
    tone: CHANGE_TONES[change],
    order: Object.keys(CHANGE_WORDS).indexOf(change),
  }),
};

export class JobsTable {
  readonly #columns: Column[];
  readonly #choices = new Map(FILTERS.map(({ name }) => [name, new Set<string>()]));

  constructor(report: Report) {
    const money = moneyColumn(report.jobs.map(({ costUsd }) => costUsd));
    const values = (report.layout?.cellNames ?? [])
      .slice(0, MOST_CELLS)
      .map((title): Column => ({ name: 'value', title, cell: (job) => valueCell(job, title) }));
    this.#columns = [
      {
        name: 'job',
        title: 'Job',
        cell: (job) => ({ lead: job.key, text: labelBesideKey({ key: job.key, label: labelOf(job) }) }),
      },
      ...(values.length > 0 ? values : [PREVIEW]),
      ...(report.compared ? [CHANGE] : []),
      { name: 'claims', title: 'Supported', cell: claimsCell },
      {
        name: 'state',
        title: 'Status',
        cell: ({ status, lastAnswer }) => ({
          text: words(status),
          tone: TONES[status],
          note: lastAnswer && `answer of ${lastAnswer.asOf.slice(0, 10)}`,
        }),
      },
      { name: 'cost', title: 'Cost', cell: (job) => costCell(job, money) },
    ];
  }

  /** A row opens to its `body`, or leads to the page that has it. */
  row(job: ReportJob, content: { body: string } | { href: string | undefined }): string {
    const tags = FILTERS.flatMap((filter) =>
      filter.valuesOf(job).map((value) => {
        this.#choices.get(filter.name)?.add(value);
        return `${filter.name}:${value}`;
      }),
    );
    const cells = this.#columns.map((column) => {
      const cell = column.cell(job);
      return { ...cell, name: column.name, isRtl: directionOf(cell.text) === 'rtl' };
    });
    return render('row', { cells, tags, ...content });
  }

  /** The headings and filters, once every row has been made. */
  head({ verdicts }: Digest): object {
    const isChecked = Object.keys(verdicts).length > 0;
    return {
      columns: this.#columns,
      isChecked,
      filters: FILTERS.map(({ name, any }) => ({
        ...{ name, any },
        choices: [...(this.#choices.get(name) ?? [])].sort().map((value) => ({ value, label: words(value) })),
      })).filter(({ choices }) => choices.length > 0),
    };
  }
}

/** Only a whole answer's text is shown here, where nothing could mark it as unfinished. */
function previewOf(job: ReportJob): string {
  const result = completedResultOf(job);
  if (!result) return excerpt(whyUnfinished(job) ?? '', 200);
  if (answerIsOutput(result)) return excerpt(result.answer, 200);
  const start = result.answer.slice(0, 1000);
  const prose = start.replace(/^(#{1,6} |\||```).*$/gm, '').trim() || start;
  return excerpt(withoutMarkup(prose), 200);
}

function valueCell(job: ReportJob, column: string): Cell {
  const cell = new Map(Object.entries(completedResultOf(job)?.cells ?? {})).get(column);
  if (!cell) return { text: '' };
  if (cell.value === null)
    return { text: '', note: cellText(cell), noteTone: isUnknown(cell) ? 'warn' : undefined };
  return {
    text: excerpt(cellText(cell), 200),
    note: cellCaveat(cell),
    noteTone: cell.verdict === 'contradicted' ? 'bad' : 'warn',
    order: typeof cell.value === 'number' ? cell.value : undefined,
  };
}

function claimsCell({ details }: ReportJob): Cell {
  const claims = claimsIn(details?.result);
  const counts = countVerdicts(claims);
  const worst = VERDICTS.find((verdict) => counts[verdict]);
  if (!worst) return { text: '', order: 2 };
  const { supported = 0 } = counts;
  const uncited = uncitedOf(details?.result).length;
  return {
    text: `${supported} of ${claims.length}`,
    note: uncited > 0 ? `${uncited} uncited` : undefined,
    tone: VERDICT_TONES[worst],
    order: supported / claims.length,
  };
}

function costCell({ status, costUsd, reused, details }: ReportJob, money: (usd: number) => string): Cell {
  const note = reused ? 'reused' : isUnpriced(details?.result) ? 'estimated' : undefined;
  return { text: status === 'not_started' ? '' : money(costUsd), note, order: costUsd };
}
