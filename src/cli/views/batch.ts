/** Follows a batch on standard error, and prints its result. */
import { hasNote } from '../../core/job/notes.js';
import { excerpt, logfmt } from '../../core/text.js';
import type { BatchHandle, BatchResult } from '../../index.js';
import { type Attention, attentionLink, needsAttention, needsBatchCommand } from '../../render/attention.js';
import { CHANGE_WORDS, changesLine, sinceLine } from '../../render/changes.js';
import { type Digest, nameOf } from '../../render/digest.js';
import { moneyColumn } from '../../render/money.js';
import { withWarnings } from '../../render/notes.js';
import type { Report } from '../../render/report.js';
import { exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say, warn } from '../terminal.js';
import { detach } from './detach.js';
import { isTerminal, withLiveLines } from './live.js';
import { statusOf } from './overviews.js';
import { ProgressBar } from './progress-bar.js';
import { table } from './table.js';

const ATTENTION_SHOWN = 20;
const NAMES_SHOWN = 5;

/** `isOfList`: it fills the table of a list, and the command's result is the list's. */
type Flags = FollowFlags & { out?: string; workerOut?: string | null; isOfList?: boolean };

export async function followBatch(handle: BatchHandle, flags: Flags): Promise<number> {
  if (flags.detach) return detach(handle, flags);
  nowFollowing(handle.id);
  say(`Batch ${handle.id}`);
  const ending = handle.ended();
  const query = { withCells: flags.json };
  const gathering =
    flags.out === undefined
      ? ending.then(() => handle.gather(query))
      : handle.deliver(flags.out, ending, query);
  const said = new Set<string>();
  const warnOnce = (warnings: string[]): void => {
    for (const warning of warnings) {
      if (!said.has(warning)) warn(`warning: ${warning}`);
      said.add(warning);
    }
  };

  let bar = '';
  const watch = async (): Promise<void> => {
    let done = -1;
    const bars = new ProgressBar();
    for await (const progress of handle.progress()) {
      bar = bars.next(progress);
      warnOnce(progress.warnings);
      if (!isTerminal && progress.done !== done) say(bar);
      done = progress.done;
    }
  };
  await withLiveLines(
    () => [bar],
    async () => {
      await Promise.all([ending, Promise.allSettled([gathering, watch()])]);
    },
  );

  // The result is printed even if the folder could not be written.
  const report = await gathering.catch(async (error: unknown) => {
    if (flags.out !== undefined) printResult(await handle.result(), flags);
    throw error;
  });
  const { id, costUsd, budgetUsd, lost, estimatedTotalUsd, unfilledCells, counts, jobs, notes } = report;
  const { digest, page } = report;
  const result = withWarnings({
    id,
    costUsd,
    budgetUsd,
    lost,
    estimatedTotalUsd,
    unfilledCells,
    counts,
    jobs,
    notes,
  });
  printResult(result, flags);
  warnOnce(result.warnings);
  say(...changeLines(report, digest));
  warn(...(await attentionLines(digest, report)));
  if (digest.support) say(`${digest.support}.`);
  if (page !== undefined) say(`Report: ${page}`);
  say(batchLine(result, digest));
  if (handle.url !== null) say(handle.url);
  if (flags.workerOut && !hasNote(notes, 'folder_not_written'))
    say(`The sheet and the report are in ${flags.workerOut}`);
  else if (page === undefined) say(`To write the sheet and the report: longhaul report ${handle.id}`);
  return exitCodeOf(result);
}

function printResult(result: BatchResult, { json, isOfList }: Flags): void {
  if (isOfList) return;
  if (json) printJson(result);
  else print(jobTable(result));
}

export function batchLine(
  { id, counts, costUsd, lost, estimatedTotalUsd, unfilledCells }: BatchResult,
  digest?: Digest,
): string {
  return logfmt({
    id,
    ...counts,
    ...(unfilledCells !== undefined && { unfilledCells }),
    costUsd,
    ...(estimatedTotalUsd !== undefined && { estimatedTotalUsd }),
    ...(digest?.isCostEstimated && { isCostEstimated: true }),
    ...(lost.attempts > 0 && { lostAttempts: lost.attempts, lostEstimatedUsd: lost.estimatedCostUsd }),
  });
}

export function jobTable({ jobs }: Pick<BatchResult, 'jobs'>): string {
  const money = moneyColumn(jobs.map(({ costUsd }) => costUsd));
  const rows = jobs.map((job) => [
    excerpt(job.key, 40),
    statusOf(job),
    ...(job.change ? [CHANGE_WORDS[job.change]] : []),
    money(job.costUsd) + (job.reused ? ' (reused)' : ''),
    job.id,
  ]);
  return table([['KEY', 'STATUS', ...(jobs[0]?.change ? ['CHANGE'] : []), 'COST', 'ID'], ...rows]);
}

export function changeLines(report: Report, { jobs }: Digest): string[] {
  const line = changesLine(report);
  if (line === undefined) return [];
  const changed = jobs.filter(({ change }) => change === 'changed');
  return [
    `Changes: ${line}. ${sinceLine(report)}`,
    ...changed.slice(0, ATTENTION_SHOWN).map((job) => `  ${nameOf(job)}: ${job.changeSummary ?? ''}`),
    ...(changed.length > ATTENTION_SHOWN
      ? [`  and ${changed.length - ATTENTION_SHOWN} more, in the report`]
      : []),
  ];
}

export async function attentionLines(digest: Digest, report: Report): Promise<string[]> {
  const groups = needsAttention(digest.jobs);
  const lines = groups.slice(0, ATTENTION_SHOWN).flatMap((group) => groupLines(group, report.nextCommand));
  if (groups.length > ATTENTION_SHOWN)
    lines.push(`  and ${groups.length - ATTENTION_SHOWN} more, in the report`);
  const link = await attentionLink(report, digest);
  if (link) lines.push(`  ${link.text}: ${link.url}`);
  return lines.length > 0 ? ['Needs attention:', ...lines] : [];
}

function groupLines(group: Attention, batchCommand: string | null): string[] {
  const [{ why, disputes, calls }] = group;
  const named = group.slice(0, NAMES_SHOWN);
  const others = group.length > named.length ? ` and ${group.length - named.length} more` : '';
  const details = [
    ...disputes.flatMap(({ verdict, text, quote }) => [`${verdict}: "${text}"`, `  the source: "${quote}"`]),
    ...calls,
    ...(batchCommand && needsBatchCommand(group)
      ? [batchCommand]
      : new Set(named.flatMap(({ commands }) => commands))),
  ];
  return [`  ${named.map(nameOf).join(', ')}${others}: ${why}`, ...details.map((line) => `    ${line}`)];
}
