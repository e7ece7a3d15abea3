/** Follows a batch on standard error, and prints its result. */
import type { BatchHandle } from '../../client/batch-handle.js';
import type { BatchProgress } from '../../core/batch-protocol.js';
import type { BatchResult } from '../../core/batch-result.js';
import { dollars, excerpt, logfmt } from '../../core/text.js';
import { attentionOf } from '../../render/attention.js';
import type { Report } from '../../render/report.js';
import { exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say, table } from '../terminal.js';
import { detach } from './detach.js';
import { isTerminal, withLiveLines } from './live.js';
import { statusOf } from './overviews.js';

const BAR_WIDTH = 24;
const ATTENTION_SHOWN = 20;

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

  const result = await ending;
  if (flags.json) printJson(result);
  else print(jobTable(result));
  warn(result.warnings);
  for (const line of await attentionLines(await handle.gather())) say(line);
  say(
    flags.out === undefined
      ? `For the report: longhaul report ${handle.id}`
      : `Report: ${await handle.report(flags.out)}`,
  );
  say(batchLine(result));
  if (handle.url !== null) say(handle.url);
  return exitCodeOf(result);
}

export function batchLine({ id, counts, costUsd }: BatchResult): string {
  return logfmt({ id, ...counts, costUsd });
}

export function jobTable({ jobs }: Pick<BatchResult, 'jobs'>): string {
  const rows = jobs.map((job) => [excerpt(job.key, 40), statusOf(job), dollars(job.costUsd), job.id]);
  return table([['KEY', 'STATUS', 'COST', 'ID'], ...rows]);
}

export async function attentionLines(report: Report): Promise<string[]> {
  const entries = await attentionOf(report);
  const lines = entries
    .slice(0, ATTENTION_SHOWN)
    .flatMap(({ job, why, command }) => [
      `  ${excerpt(job.key, 40)}: ${why}`,
      ...(command === null ? [] : [`    ${command}`]),
    ]);
  const more =
    entries.length > ATTENTION_SHOWN ? [`  and ${entries.length - ATTENTION_SHOWN} more, in the report`] : [];
  return lines.length > 0 ? ['Needs attention:', ...lines, ...more] : [];
}

function barOf({ jobs, done, running, spentUsd, budgetUsd }: BatchProgress): string {
  const filled = '#'.repeat(Math.floor((BAR_WIDTH * done) / jobs)).padEnd(BAR_WIDTH, '-');
  const spend = budgetUsd === null ? dollars(spentUsd) : `${dollars(spentUsd)} of ${dollars(budgetUsd)}`;
  return `[${filled}] ${done}/${jobs} done · ${running.length} running · ${spend}`;
}
