/** A value that a person set, laid over what the research found. */
import { type Cell, type CellValue, type Column, forColumns, isSameText } from './columns.js';

export interface Correction {
  /** Its place among the edits of its series, from 0. */
  number: number;
  column: Column;
  value: CellValue;
  /** What the research had found. */
  was: CellValue;
  /** When that research ended. Older research cannot conflict with the correction. */
  asOf: string;
  /** When the person made it. */
  at: string;
  /** When research ended that found the person's value. From then on the cell is an ordinary one. */
  confirmedAt?: string;
}

export interface CorrectionsResult {
  /** `was` is what the cell showed before. Where a correction was undone, `value` is the researched one again. */
  corrections: { key: string; column: string; was: CellValue; value: CellValue }[];
}

/** The correction that each of a row's columns has, if any. */
export function correctionsFor<C extends Correction>(columns: Column[], corrections: C[]): (C | undefined)[] {
  const newestFirst = corrections.toReversed();
  return forColumns(columns, newestFirst);
}

/** The columns that would have a correction, had they kept their description and type. */
export function redefinedSince(corrections: Correction[], columns: Column[]): Column[] {
  const applied = correctionsFor(columns, corrections);
  const setAside = corrections.filter((each) => !each.confirmedAt && !applied.includes(each));
  return columns.filter(
    ({ name }, index) => !applied[index] && setAside.some(({ column }) => isSameText(column.name, name)),
  );
}

/** Whether this research found the person's value. Finding nothing confirms nothing. */
export function confirms({ value }: Cell, correction: Correction): boolean {
  return value !== null && value !== correction.was && isSameValue(value, correction.value);
}

export function laidOver(cell: Cell, correction: Correction | undefined): Cell {
  if (!correction || confirms(cell, correction)) return cell;
  const { value, was, at, asOf, confirmedAt } = correction;
  if (confirmedAt !== undefined && cell.asOf >= confirmedAt) return cell;
  const corrected: Cell = { value, evidence: [], verdict: null, asOf: cell.asOf, corrected: { was, at } };
  const isThirdValue = cell.value !== null && !isSameValue(cell.value, was) && cell.asOf >= asOf;
  if (!isThirdValue) return corrected;
  const { evidence, verdict, passage } = cell;
  const foundBy = { evidence, verdict, ...(passage !== undefined && { passage }) };
  return { ...corrected, doubt: 'conflict', found: cell.value, foundBy };
}

function isSameValue(a: CellValue, b: CellValue): boolean {
  return typeof a === 'string' && typeof b === 'string' ? isSameText(a, b) : a === b;
}
