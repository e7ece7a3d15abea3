/** Follows a batch on standard error, and prints its result. */
import type { BatchHandle } from '../../client/batch-handle.js';
import type { BatchProgress } from '../../core/batch-protocol.js';
import type { BatchResult } from '../../core/batch-result.js';
import { dollars, excerpt, logfmt } from '../../core/text.js';
import { type Attention, needsAttention } from '../../render/attention.js';
import { type Digest, digestOf, nameOf } from '../../render/digest.js';
import { moneyColumn } from '../../render/money.js';
import { writeOutputFolder } from '../../render/output-folder.js';
import { exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say, table } from '../terminal.js';
import { detach } from './detach.js';
import { isTerminal, withLiveLines } from './live.js';
import { statusOf } from './overviews.js';

const BAR_WIDTH = 24;
const ATTENTION_SHOWN = 20;
const NAMES_SHOWN = 5;

export async function followBatch(
  handle: BatchHandle,
  flags: FollowFlags & { out?: string },
): Promise<number> {
  if (flags.detach) return detach(handle, flags);
  nowFollowing(handle.id);
  say(`Batch ${handle.id}`);
  const ending = handle.result();
  const said = new Set<string>();
  const warn = (warnings: string[]): void => {
    for (const warning of warnings) {
      if (!said.has(warning)) say(`warning: ${warning}`);
      said.add(warning);
    }
  };

  let bar = '';
  const watch = async (): Promise<void> => {
    let done = -1;
    for await (const progress of handle.progress()) {
      bar = barOf(progress);
      warn(progress.warnings);
      if (!isTerminal && progress.done !== done) say(bar);
      done = progress.done;
    }
  };
  await withLiveLines(
    () => [bar],
    async () => {
      await Promise.all([ending, watch().catch(() => undefined)]);
    },
  );

  // The report reads every record, and so finds damage inside a log that the result does not.
  const report = await handle.gather();
  const result = { ...(await ending), jobs: report.jobs, counts: report.counts };
  if (flags.json) printJson(result);
  else print(jobTable(result));
  warn(result.warnings);
  const { page, digest } =
    flags.out === undefined
      ? { page: undefined, digest: await digestOf(report) }
      : await writeOutputFolder(report, flags.out);
  for (const line of attentionLines(digest, report.nextCommand)) say(line);
  if (digest.support) say(`${digest.support}.`);
  say(page === undefined ? `For the report: longhaul report ${handle.id}` : `Report: ${page}`);
  say(batchLine(result, digest));
  if (handle.url !== null) say(handle.url);
  return exitCodeOf(result);
}

export function batchLine({ id, counts, costUsd, lost }: BatchResult, digest?: Digest): string {
  return logfmt({
    ...{ id, ...counts, costUsd },
    ...(digest?.isCostEstimated && { isCostEstimated: true }),
    ...(lost.attempts > 0 && { lostAttempts: lost.attempts, lostEstimatedUsd: lost.estimatedCostUsd }),
  });
}

export function jobTable({ jobs }: Pick<BatchResult, 'jobs'>): string {
  const money = moneyColumn(jobs.map(({ costUsd }) => costUsd));
  const rows = jobs.map((job) => [
    excerpt(job.key, 40),
    statusOf(job),
    money(job.costUsd) + (job.reused ? ' (reused)' : ''),
    job.id,
  ]);
  return table([['KEY', 'STATUS', 'COST', 'ID'], ...rows]);
}

/** `batchCommand` is for the jobs that never started, which have none of their own. */
export function attentionLines({ jobs }: Digest, batchCommand: string | null): string[] {
  const groups = needsAttention(jobs);
  const lines = groups.slice(0, ATTENTION_SHOWN).flatMap((group) => groupLines(group, batchCommand));
  if (groups.length > ATTENTION_SHOWN)
    lines.push(`  and ${groups.length - ATTENTION_SHOWN} more, in the report`);
  return lines.length > 0 ? ['Needs attention:', ...lines] : [];
}

function groupLines(group: Attention, batchCommand: string | null): string[] {
  const [{ status, why, disputes, calls }] = group;
  const named = group.slice(0, NAMES_SHOWN);
  const others = group.length > named.length ? ` and ${group.length - named.length} more` : '';
  const details = [
    ...disputes.flatMap(({ verdict, text, quote }) => [`${verdict}: "${text}"`, `  the source: "${quote}"`]),
    ...calls,
    ...(status === 'not_started' && batchCommand
      ? [batchCommand]
      : new Set(named.flatMap(({ commands }) => commands))),
  ];
  return [`  ${named.map(nameOf).join(', ')}${others}: ${why}`, ...details.map((line) => `    ${line}`)];
}

function barOf({ jobs, done, running, spentUsd, budgetUsd, waiting }: BatchProgress): string {
  const filled = '#'.repeat(Math.floor((BAR_WIDTH * done) / jobs)).padEnd(BAR_WIDTH, '-');
  const spend = budgetUsd === null ? dollars(spentUsd) : `${dollars(spentUsd)} of ${dollars(budgetUsd)}`;
  return `[${filled}] ${done}/${jobs} done · ${running.length} running · ${spend}${waiting ? ` · ${waiting}` : ''}`;
}
