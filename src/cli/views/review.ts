import type { AuditResult, AuditSample, ColumnAudit } from '../../core/job/audit.js';
import { type CellValue, cellText } from '../../core/job/columns.js';
import type { CorrectionsResult } from '../../core/job/corrections.js';
import { excerpt, plural } from '../../core/text.js';
import { describeAudit } from '../../render/audit.js';
import { table } from './table.js';

const MOST_LISTED = 50;

export function correctionsText({ corrections }: CorrectionsResult): string {
  if (corrections.length === 0) return 'No cell was changed.';
  const rows = corrections.map(({ key, column, was, value }) => [
    key,
    column,
    `${shown(was)} → ${shown(value)}`,
  ]);
  return listed(`${plural(corrections.length, 'cell')} corrected:`, rows);
}

export function sampleText({ file, columns }: AuditSample): string {
  const rows = columns.map(({ column, drawn, filled }) => [
    column,
    `${drawn} of ${plural(filled, 'filled cell')}`,
  ]);
  return `${table(rows)}\n${file}`;
}

export function auditText({ columns, wrong, undecided, marked }: AuditResult): string {
  const right = columns.reduce((sum, each) => sum + each.right, 0);
  const wrongRows = wrong.map(({ key, column, value, expected }) => [
    key,
    column,
    shown(value),
    expected === null ? '' : `should be ${shown(expected)}`,
  ]);
  const undecidedRows = undecided.map(({ key, column, value, given }) => [
    key,
    column,
    shown(value),
    `the sheet has ${shown(given)}`,
  ]);
  const sections = [
    columns.map((each) => `${each.column}: ${describeAudit(each)}${nextBound(each)}`).join('\n'),
    columns.some(({ lowerBound }) => lowerBound !== null) && 'The bounds hold with 95% confidence.',
    columns.some(({ lowerBound }) => lowerBound === null) &&
      'A column has a bound only if all the cells that --sample drew from it are judged, and no others.',
    wrong.length > 0 && listed('Wrong:', wrongRows),
    undecided.length > 0 && listed('Not counted, because a person must decide:', undecidedRows),
    wrong.length > 0 &&
      `The table had marked ${marked.wrong} of the ${plural(wrong.length, 'wrong cell')} as doubtful, and ${marked.right} of the ${right} right.`,
  ];
  return sections.filter(Boolean).join('\n\n');
}

/** Cells cannot be added to a sample, so this gives the size of a new one. */
function nextBound({ judged, right, moreNeeded }: ColumnAudit): string {
  if (!moreNeeded || moreNeeded.for95 === 0) return '';
  const { for90, for95 } = moreNeeded;
  const errors = judged === right ? 'no error' : `at most ${plural(judged - right, 'error')}`;
  const [more, percent, further] =
    for90 > 0 ? [for90, 90, `, and one of ${judged + for95} would show 95%`] : [for95, 95, ''];
  return `. With ${errors}, a new sample of ${judged + more} would show ${percent}%${further}.`;
}

function listed(heading: string, rows: string[][]): string {
  const rest =
    rows.length > MOST_LISTED ? [`And ${rows.length - MOST_LISTED} more, which --json lists.`] : [];
  return [heading, table(rows.slice(0, MOST_LISTED)), ...rest].join('\n');
}

function shown(value: CellValue): string {
  return value === null ? '(empty)' : excerpt(cellText({ value }), 60);
}
