/** What `show` prints for a batch. */
import { dollars } from '../../core/text.js';
import type { Digest } from '../../render/digest.js';
import { estimated, lostLine } from '../../render/money.js';
import { describeNote } from '../../render/notes.js';
import type { Report } from '../../render/report.js';
import { attentionLines, changeLines, jobTable } from './batch.js';
import { factTable, type Section } from './sections.js';

/** What `batch --json` prints, and the facts that `show` adds. */
export function batchJson(report: Report, { verdicts, isCostEstimated }: Digest): object {
  const { id, title, status, startedAt, costUsd, budgetUsd, lost, counts, jobs, notes, nextCommand, url } =
    report;
  return {
    id,
    title,
    status,
    startedAt,
    costUsd,
    isCostEstimated,
    budgetUsd,
    lost,
    unfilledCells: report.unfilledCells,
    counts,
    verdicts,
    ...report.compared,
    jobs,
    notes,
    warnings: notes.map(describeNote),
    nextCommand,
    url,
  };
}

export async function batchSections(report: Report, digest: Digest): Promise<Section[]> {
  const { id, title, status, startedAt, costUsd, budgetUsd, url } = report;
  const cost =
    estimated(dollars(costUsd), digest.isCostEstimated) +
    (budgetUsd === null ? ', with no budget' : ` of ${dollars(budgetUsd)}`);
  const facts = [
    ['batch', id],
    ['jobs', title],
    ['status', status],
    ['started', startedAt],
    ['cost', cost],
    ['lost', lostLine(report.lost)],
    ['claims', digest.support],
    [
      'check',
      digest.check.models.size > 0
        ? `${dollars(digest.check.costUsd)} of the cost, by ${[...digest.check.models].join(', ')}`
        : null,
    ],
    ['temporal', url],
  ];
  return [
    ['', [factTable(facts)]],
    ['Jobs', [jobTable(report)]],
    ['', changeLines(report, digest)],
    ['', await attentionLines(digest, report)],
    ['Warnings', report.notes.map(describeNote)],
    ['To continue', [report.nextCommand]],
  ];
}
