/** `audit`: scores a batch by a sample that a person has judged, or by a table of known values. */
import { LonghaulError } from '../core/errors.js';
import { type AuditResult, cellsNeeded, type ColumnAudit, lowerBound } from '../core/job/audit.js';
import type { Context } from '../lifecycle/context.js';
import { refreshFolder } from '../lifecycle/delivery.js';
import { auditsOf } from '../store/audits.js';
import type { BatchLog } from '../store/store.js';
import { readBatchTable } from './batch-table.js';
import { type JudgedCell, judgeKnownValues, readJudgements } from './judgements.js';
import { ReturnedSheet } from './returned-sheet.js';

export async function audit(context: Context, batch: BatchLog, path: string): Promise<AuditResult> {
  const table = await readBatchTable(context, batch);
  const sheet = await ReturnedSheet.read(path, table);
  const log = await auditsOf(context.store, batch);
  const { judgements, wholeSamples } = sheet.isAudit
    ? readJudgements(sheet, log.state.samples)
    : { judgements: judgeKnownValues(sheet), wholeSamples: new Set<string>() };
  if (judgements.length === 0)
    throw new LonghaulError(`${path} has no value for any cell of ${batch.state.id}.`);

  const names = [...table.titles.keys()];
  judgements.sort((a, b) => names.indexOf(a.column) - names.indexOf(b.column));
  const result = resultOf(judgements, wholeSamples);
  await log.append(() => ({ type: 'audit', columns: result.columns }));
  const written = await refreshFolder(context, batch);
  context.sayNotes([...sheet.notes, ...(written?.moved ?? [])]);
  return result;
}

/** `wholeSamples` names the columns whose judged cells are exactly those of a random sample. */
function resultOf(judgements: JudgedCell[], wholeSamples: Set<string>): AuditResult {
  const having = (outcome: JudgedCell['outcome']): JudgedCell[] =>
    judgements.filter((each) => each.outcome === outcome);
  const [right, wrong, notFound] = [having('right'), having('wrong'), having('not_found')];
  const columns = [...new Set(judgements.map(({ column }) => column))].map((column): ColumnAudit => {
    const count = (some: JudgedCell[]): number => some.filter((each) => each.column === column).length;
    const counts = { column, judged: count(right) + count(wrong), right: count(right) };
    if (!wholeSamples.has(column)) return { ...counts, lowerBound: null, notFound: count(notFound) };
    const needed = (share: number): number => cellsNeeded(share, counts.right, counts.judged);
    return {
      ...counts,
      lowerBound: lowerBound(counts.right, counts.judged),
      notFound: 0,
      moreNeeded: { for90: needed(0.9), for95: needed(0.95) },
    };
  });
  const marked = (some: JudgedCell[]): number => some.filter(({ wasMarked }) => wasMarked).length;
  return {
    columns,
    wrong: wrong.map(({ key, column, value, expected }) => ({ key, column, value, expected })),
    undecided: having('undecided').map(({ key, column, value, given }) => ({ key, column, value, given })),
    marked: { wrong: marked(wrong), right: marked(right) },
  };
}
