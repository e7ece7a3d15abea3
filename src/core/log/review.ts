/** What is stored of a person's review of a table: corrections, and audits. */
import type { AuditResult } from '../job/audit.js';
import type { CellValue, Column } from '../job/columns.js';
import type { Correction } from '../job/corrections.js';

export interface CellEdit extends Pick<Correction, 'column' | 'value' | 'was' | 'asOf'> {
  /** Finds the row in any batch of the series. */
  row: { key?: string; subject: string };
  /** The number of the earlier edit of this cell, counted from 0 through the log. */
  replaces?: number;
}

export type CorrectionRecord =
  /** All edits of one sheet. One whose `value` is its `was` only undoes the edit that it replaces. */
  | { type: 'edits'; batch: string; edits: CellEdit[] }
  /** Research has found the person's value. */
  | { type: 'confirmations'; edits: { number: number; asOf: string }[] }
  /** Columns have stood side by side that differ only in their names. */
  | { type: 'shared_descriptions'; columns: Column[] };

export interface DrawnCell {
  key: string;
  column: string;
  value: CellValue;
  /** The table marked the cell with a doubt or a bad verdict. */
  wasMarked: boolean;
}

export type AuditRecord =
  { type: 'sample'; cells: DrawnCell[] } | { type: 'audit'; columns: AuditResult['columns'] };
