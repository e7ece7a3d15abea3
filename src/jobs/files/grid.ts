/** The rows of a CSV file or a sheet, as the person who keeps it sees them. */
import { COMMENT } from './text-file.js';

export interface Row {
  line: number;
  cells: string[];
  /** By position. Only a workbook has them. */
  details?: (CellDetails | undefined)[];
  isHidden?: boolean;
  /** The row holds only one cell, which is merged across columns. */
  isBanner?: boolean;
  /** An empty row stands above it. */
  followsGap?: boolean;
}

/** What a workbook knows of a cell, beyond the text that it shows. */
export interface CellDetails {
  /** The number without its format. */
  number?: number;
  link?: string;
  /** `unsaved` has no result in the file, and `blank` has an empty one. */
  formula?: 'unsaved' | 'blank';
  isInHiddenColumn?: boolean;
}

export interface Header extends Row {
  /** The line on which it ends. */
  lastLine: number;
  /** It was joined from two rows, such as "Address" above "City" and "Country". */
  hasTwoRows?: boolean;
}

export interface Table {
  header: Header;
  rows: Row[];
  /** What separates the cells, if it is a text file. */
  delimiter?: string;
}

export function width({ cells }: Pick<Row, 'cells'>): number {
  return cells.filter((cell) => cell !== '').length;
}

/** False for an empty row, a comment, and the header where it is repeated. */
export function holdsData(row: Row, header: Header): boolean {
  const isComment = width(row) === 1 && COMMENT.test(row.cells[0] ?? '');
  const repeatsHeader = header.cells.every((name, index) => name === row.cells[index]);
  const hasFormula = row.details?.some((cell) => cell?.formula) ?? false;
  return (width(row) > 0 || hasFormula) && !isComment && !repeatsHeader;
}
