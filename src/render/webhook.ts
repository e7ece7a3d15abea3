import { dollars, plural } from '../core/text.js';
import { type Attention, needsAttention } from './attention.js';
import { type Digest, digestOf, type JobSummary, lostLine } from './digest.js';
import { estimated } from './money.js';
import type { Report } from './report.js';

const WEBHOOK_ENTRIES = 50;

/** Pass the `digest` that writing the output folder gave, and no job is read again. */
export async function webhookBody(report: Report, digest?: Digest): Promise<object> {
  const { id, status, costUsd, budgetUsd, lost, counts, warnings, url } = report;
  const { jobs, verdicts, support, isCostEstimated } = digest ?? (await digestOf(report));
  const attention = needsAttention(jobs);
  const troubled = attention.flat().length;
  const parts = [
    Object.entries(counts)
      .map(([name, count]) => `${count} ${name}`)
      .join(', '),
    support,
    troubled > 0 && `${plural(troubled, 'job needs', 'jobs need')} attention`,
    estimated(dollars(costUsd), isCostEstimated),
    lostLine(lost),
  ];
  return {
    // Chat services show this field. It holds nothing that a model or a web page wrote.
    text: `Longhaul batch ${id}: ${parts.filter(Boolean).join('; ')}.`,
    ...{ id, status, costUsd, isCostEstimated, budgetUsd, lost, counts, verdicts, warnings, url },
    attention: attention
      .flatMap((group) => oneEach(group, report))
      .slice(0, WEBHOOK_ENTRIES)
      .map(({ key, id, label, why, commands, disputes }) => ({
        ...{ key, id, label, why },
        command: commands[0] ?? null,
        ...(disputes.length > 0 && { claims: disputes }),
      })),
  };
}

/** Programs act on single jobs, but those that never started have only their batch's command. */
function oneEach(group: Attention, { nextCommand }: Report): JobSummary[] {
  const [first] = group;
  if (first.status !== 'not_started') return group;
  const why = group.length > 1 ? `${group.length} jobs, beginning with this one: ${first.why}` : first.why;
  return [{ ...first, why, commands: nextCommand === null ? [] : [nextCommand] }];
}
