/** What a webhook says: lines for people, and facts for programs. */
import { type Attention, needsAttention, needsBatchCommand } from '../attention.js';
import { changeCounts } from '../changes.js';
import { chatLines } from './chat-text.js';
import type { Digest, JobSummary } from '../digest.js';
import { describeNote } from '../notes.js';
import type { Report } from '../report.js';
import type { WebhookMessage } from './receivers.js';

const WEBHOOK_ENTRIES = 50;

export function webhookMessage(report: Report, digest: Digest): WebhookMessage {
  const attention = needsAttention(digest.jobs);
  const entries = attention.flatMap((group) => oneEach(group, report)).slice(0, WEBHOOK_ENTRIES);
  return {
    lines: chatLines(report, digest, attention),
    facts: {
      changes: changesIn(report, digest),
      report: report.page ?? null,
      id: report.id,
      status: report.status,
      costUsd: report.costUsd,
      isCostEstimated: digest.isCostEstimated,
      budgetUsd: report.budgetUsd,
      lost: report.lost,
      counts: report.counts,
      unfilledCells: report.unfilledCells,
      verdicts: digest.verdicts,
      uncited: digest.uncited,
      notes: report.notes,
      warnings: report.notes.map(describeNote),
      url: report.url,
      attention: entries.map(attentionEntry),
    },
  };
}

function attentionEntry({ key, id, label, why, commands, disputes, calls }: JobSummary): object {
  return {
    key,
    id,
    label,
    why,
    command: commands[0] ?? null,
    ...(disputes.length > 0 && { claims: disputes }),
    ...(calls.length > 0 && { calls }),
  };
}

function changesIn(report: Report, { jobs, differences }: Digest): object | undefined {
  const { compared } = report;
  const changed = jobs.filter(({ change }) => change === 'changed').slice(0, WEBHOOK_ENTRIES);
  return (
    compared && {
      since: compared.since,
      counts: { ...changeCounts(report), left: compared.left.length },
      changed: changed.map(({ key, id, label, changeSummary, position }) => ({
        key,
        id,
        label,
        summary: changeSummary,
        differences: differences.get(position),
      })),
      left: compared.left.slice(0, WEBHOOK_ENTRIES),
    }
  );
}

/** One entry for each job, because programs act on single jobs. Jobs that never started share one entry. */
function oneEach(group: Attention, { nextCommand }: Report): JobSummary[] {
  const [first] = group;
  if (!needsBatchCommand(group)) return group;
  const commands = nextCommand === null ? [] : [nextCommand];
  if (first.status !== 'not_started')
    return group.map((job) => ({ ...job, ...(nextCommand && { commands }) }));
  const why = group.length > 1 ? `${group.length} jobs, beginning with this one: ${first.why}` : first.why;
  return [{ ...first, why, commands }];
}
