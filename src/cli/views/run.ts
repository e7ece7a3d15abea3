/** Follows a run on standard error, and prints its result. */
import { existsSync } from 'node:fs';
import type { Longhaul } from '../../client/connect.js';
import type { RunHandle } from '../../client/run-handle.js';
import { endingFields } from '../../core/outcome.js';
import type { RunResult } from '../../core/result.js';
import { dollars, duration, isBlank, logfmt, plural, visibleJson } from '../../core/text.js';
import { supportOf } from '../../render/markdown.js';
import { exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { locate, lookUp } from '../locate.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { detach } from './detach.js';
import { withLiveLines } from './live.js';
import { RunView } from './run-progress.js';

export async function followRun(longhaul: Longhaul, handle: RunHandle, flags: FollowFlags): Promise<number> {
  if (flags.detach) return detach(handle, flags);
  nowFollowing(handle.id);
  const ending = handle.result();
  say(`Run ${handle.id}`);
  const view = new RunView();
  await withLiveLines(
    () => view.lines(),
    async () => {
      // Whatever breaks progress breaks the result too, and is reported there.
      await Promise.all([ending, view.watch(handle.progress()).catch(() => undefined)]);
    },
  );
  const result = await ending;
  if (flags.json) printJson(result);
  else printAnswer(result);
  const { batch } = await handle.details();
  if (batch !== null) await updateBatch(longhaul, batch);
  await describeEnding(handle, result);
  return exitCodeOf(result);
}

export function printAnswer(result: RunResult): void {
  if (result.status !== 'completed') return;
  if (result.output === undefined) print(result.markdown);
  else printJson(result.output);
}

/** Why it stopped and what to do, then one summary line and the link. */
export async function describeEnding(handle: RunHandle, result: RunResult): Promise<void> {
  const { nextCommand, advice } = await handle.details();
  for (const warning of result.warnings) say(`warning: ${warning}`);
  if (result.status === 'failed') say(`error: ${result.error}`);
  if (result.status === 'refused') say(result.message);
  if (result.status === 'needs_approval') {
    for (const { name, input } of result.pending) say(`Waiting for approval: ${name} ${visibleJson(input)}`);
    say(`To approve: longhaul approve ${result.id}\nTo refuse: longhaul deny ${result.id}`);
  } else if ('partial' in result) {
    if (result.writeUp)
      say(
        `The run stopped early, and wrote up what it had. To read the write-up: longhaul show ${result.id}`,
      );
    else if (!isBlank(result.partial))
      say(`The answer is unfinished, so it is not printed. To read it: longhaul show ${result.id}`);
    if (nextCommand !== null) say(`To carry on: ${nextCommand}`);
    if (advice !== null) say(advice);
  }
  const support = supportOf(result);
  if (support !== undefined) say(support);
  if (result.files.length > 0)
    say(`To export ${plural(result.files.length, 'file')}: longhaul report ${result.id}`);
  say(logfmt({ ...endingFields(result), elapsed: duration(result.elapsedMs).replace(' ', '') }));
  if (handle.url !== null) say(handle.url);
}

/** A job that ran by its own id has changed its batch's cost and results. */
async function updateBatch(longhaul: Longhaul, id: string): Promise<void> {
  if (!(await lookUp(id))) return;
  const { execution } = await locate(id);
  const handle = await longhaul.getBatch(id);
  const { costUsd, budgetUsd, lost, status } = await handle.gather();
  const spentUsd = costUsd - lost.costUsd + lost.estimatedCostUsd;
  if (budgetUsd !== null && spentUsd > budgetUsd)
    say(
      `warning: The batch ${id} has now spent ${dollars(spentUsd)}, which is past its budget of ${dollars(budgetUsd)}.`,
    );
  // A worker's folder may be on another machine.
  const out =
    execution?.clientOut ??
    execution?.setup?.out ??
    (execution?.out && existsSync(execution.out) ? execution.out : undefined);
  if (out === undefined) say(`For its batch's report: longhaul report ${id}`);
  else if (status !== 'running') say(`Its batch's report is up to date: ${await handle.report(out)}`);
}
