import { dollars } from '../core/text.js';
import { attentionOf } from './attention.js';
import type { Report } from './report.js';

const WEBHOOK_ENTRIES = 50;

export async function webhookBody(report: Report): Promise<object> {
  const { id, costUsd, budgetUsd, warnings } = report;
  const outcome = { id, costUsd, budgetUsd, counts: report.counts, warnings };
  const attention = await attentionOf(report);
  const counts = Object.entries(outcome.counts).map(([status, count]) => `${count} ${status}`);
  return {
    // Chat services show this field. It holds nothing that a model or a web page wrote.
    text: `Longhaul batch ${outcome.id}: ${counts.join(', ')}; ${dollars(outcome.costUsd)}.`,
    ...outcome,
    status: report.status,
    url: report.url,
    attention: attention
      .slice(0, WEBHOOK_ENTRIES)
      .map(({ job, why, command }) => ({ key: job.key, id: job.id, why, command })),
  };
}
