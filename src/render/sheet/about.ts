/** The workbook's last sheet, which explains the others to a reader who has only this file. */
import { dollars, excerpt } from '../../core/text.js';
import { describeAudit } from '../audit.js';
import type { Report } from '../report.js';
import { inWords, isoMinute } from '../words.js';
import type { SheetLayout } from './layout.js';
import type { Look, SheetCell } from './values.js';
import { MOST_PLAIN_NOTES, type SheetPlan } from './worksheet.js';

export const ABOUT: SheetPlan = {
  name: 'About',
  isProse: true,
  columns: [24, 80, 44].map((width) => ({ title: '', width })),
};

const MOST_PROMPTS = 3;
const LONGEST_PROMPT = 1500;

const MARKS: [mark: string, meaning: string, look?: Look][] = [
  [
    'A value',
    'Researched. Rest the pointer on it for its verdict, date, quote and link. The sheet Evidence has every quote.',
  ],
  [
    'In doubt',
    'It is not known to be right, or the research could not look. The column "notes" and the cell\'s note say why.',
    'doubt',
  ],
  ['Corrected', 'A person has set it.', 'corrected'],
  ['not found', 'The research looked, and found no value.', 'empty'],
];

const VERDICTS = [
  ['supported', 'A second model found it in the source that it cites.'],
  ['contradicted', 'That source says otherwise.'],
  ['unsupported', 'That source does not say it.'],
  ['unchecked', 'The check could not judge it.'],
];

export function aboutRows(report: Report, layout: SheetLayout): SheetCell[][] {
  const prompts = [...layout.prompts].map((prompt) => excerpt(prompt, LONGEST_PROMPT));
  const asked =
    prompts.length > MOST_PROMPTS ? [...prompts.slice(0, MOST_PROMPTS), 'And other questions.'] : prompts;
  const counts = Object.entries(report.counts).map(([status, count]) => `${count} ${inWords(status)}`);
  const reused = report.jobs.filter((job) => job.reused).length;
  const hasCells = layout.columns.size > 0;
  return [
    heading(report.title, report.demo ? 'A demo: its sources and values are invented.' : '', ''),
    ...asked.map((prompt, at) => line(at === 0 ? 'Asked' : '', prompt)),
    line('Started', `${isoMinute(report.startedAt)} UTC`),
    line('Written', `${isoMinute(report.generatedAt)} UTC`),
    line('Rows', counts.join(', ')),
    line(
      'Cost',
      dollars(report.costUsd) +
        (reused > 0 ? `. Answers kept from earlier batches, and not paid for again: ${reused}.` : ''),
    ),
    line('Batch', report.id),
    [],
    heading('Column', 'What it holds', hasCells ? 'Audit' : ''),
    ...columnRows(report, layout),
    ...(hasCells ? [[], heading('Mark', 'What it means', ''), ...markRows(report)] : []),
    [],
    heading('Verdict', 'What it means', ''),
    ...VERDICTS.map((texts) => line(...texts)),
  ];
}

function columnRows({ audits, compared }: Report, { columns }: SheetLayout): SheetCell[][] {
  const rows = [...columns].map(([title, { name, type, description }]) => {
    const audit = audits?.get(name);
    const confidence = audit?.lowerBound === null ? '' : ', with 95% confidence';
    return line(
      title,
      `${description} (${Array.isArray(type) ? `one of ${type.join(', ')}` : type})`.trim(),
      audit ? describeAudit(audit) + confidence : 'Not audited',
    );
  });
  rows.push(
    line('status', "Whether the row's research finished."),
    line('cost', 'What this batch paid for the row, in US dollars.'),
  );
  if (compared) rows.push(line('change', 'How the row compares with its last known values.'));
  rows.push(line('notes', 'Why the row did not finish, or what in it is in doubt.'));
  if (columns.size > 0) rows.push(line('as of', 'When the oldest cell of the row was researched.'));
  return rows;
}

function markRows({ id, jobs, layout }: Report): SheetCell[][] {
  const rows = MARKS.map(([mark, meaning, look]): SheetCell[] => [{ value: mark, look }, { value: meaning }]);
  if (jobs.length * (layout?.cellNames.length ?? 0) > MOST_PLAIN_NOTES)
    rows.push(
      line(
        '',
        'This table is too large for a note on every cell. In the later rows, a click on a cell leads to its quotes on the sheet Evidence, as long as that sheet has not been sorted.',
      ),
    );
  return [
    ...rows,
    line('To correct a value', `Type over it, save, and run: longhaul correct ${id} results.xlsx`),
  ];
}

function heading(...texts: string[]): SheetCell[] {
  return texts.map((value) => ({ value, look: 'heading' }));
}

function line(...texts: string[]): SheetCell[] {
  return texts.map((value) => ({ value }));
}
