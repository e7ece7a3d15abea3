import { type Attention, needsAttention, needsBatchCommand } from './attention.js';
import { changeCounts } from './changes.js';
import { chatText } from './chat-text.js';
import { type Digest, digestOf, type JobSummary } from './digest.js';
import type { Report } from './report.js';

const WEBHOOK_ENTRIES = 50;

/** Pass the `digest` that writing the output folder gave, and no job is read again. */
export async function webhookBody(report: Report, given?: Digest): Promise<object> {
  const digest = given ?? (await digestOf(report));
  const { id, status, costUsd, budgetUsd, lost, counts, warnings, url, page = null } = report;
  const { jobs, verdicts, isCostEstimated } = digest;
  const attention = needsAttention(jobs);
  return {
    text: chatText(report, digest, attention),
    changes: changesIn(report, digest),
    report: page,
    ...{ id, status, costUsd, isCostEstimated, budgetUsd, lost, counts, verdicts, warnings, url },
    attention: attention
      .flatMap((group) => oneEach(group, report))
      .slice(0, WEBHOOK_ENTRIES)
      .map(({ key, id, label, why, commands, disputes, calls }) => ({
        ...{ key, id, label, why },
        command: commands[0] ?? null,
        ...(disputes.length > 0 && { claims: disputes }),
        ...(calls.length > 0 && { calls }),
      })),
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
        ...{ key, id, label },
        summary: changeSummary,
        differences: differences.get(position),
      })),
      left: compared.left.slice(0, WEBHOOK_ENTRIES),
    }
  );
}

/** Programs act on single jobs, but those that never started are all alike. */
function oneEach(group: Attention, { nextCommand }: Report): JobSummary[] {
  const [first] = group;
  if (!needsBatchCommand(group)) return group;
  const commands = nextCommand === null ? [] : [nextCommand];
  if (first.status !== 'not_started')
    return group.map((job) => ({ ...job, ...(nextCommand && { commands }) }));
  const why = group.length > 1 ? `${group.length} jobs, beginning with this one: ${first.why}` : first.why;
  return [{ ...first, why, commands }];
}
