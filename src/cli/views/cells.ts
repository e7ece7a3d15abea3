import { cellCaveat, cellText } from '../../core/job/columns.js';
import type { RunResult } from '../../index.js';
import { labeller } from '../../render/markdown/answer.js';
import { table } from './table.js';

/** Each cell with its references. Empty for a result without cells. */
export function cellTable(result: RunResult | null): string {
  if (result?.status !== 'completed') return '';
  const labelOf = labeller(result.sources);
  return table(
    Object.entries(result.cells ?? {}).map(([column, cell]) => [
      column,
      cellText(cell),
      [...new Set(cell.evidence.map(labelOf))].join(''),
      cellCaveat(cell) ?? cell.verdict ?? '',
    ]),
  );
}
