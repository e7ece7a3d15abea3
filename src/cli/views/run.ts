/** Follows a run on standard error, and prints its result. */
import type { RunHandle } from '../../client/run-handle.js';
import { endingFields } from '../../core/outcome.js';
import type { RunResult } from '../../core/result.js';
import { duration, isBlank, logfmt, plural, visibleJson } from '../../core/text.js';
import { exitCodeOf } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { nowFollowing } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { detach } from './detach.js';
import { withLiveLines } from './live.js';
import { RunView } from './run-progress.js';

export async function followRun(handle: RunHandle, flags: FollowFlags): Promise<number> {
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
  await summarise(handle, result);
  return exitCodeOf(result);
}

export function printAnswer(result: RunResult): void {
  if (result.status !== 'completed') return;
  if (result.output === undefined) print(result.markdown);
  else printJson(result.output);
}

/** Why it stopped and what to do, then one summary line and the link. */
export async function summarise(handle: RunHandle, result: RunResult): Promise<void> {
  const { nextCommand, batch } = await handle.details();
  for (const warning of result.warnings) say(`warning: ${warning}`);
  if (result.status === 'failed') say(`error: ${result.error}`);
  if (result.status === 'refused') say(result.message);
  if (result.status === 'needs_approval') {
    for (const { name, input } of result.pending) say(`Waiting for approval: ${name} ${visibleJson(input)}`);
    say(`To approve: longhaul approve ${result.id}\nTo refuse: longhaul deny ${result.id}`);
  } else if ('partial' in result) {
    if (!isBlank(result.partial))
      say(`The answer is unfinished, so it is not printed. To read it: longhaul show ${result.id}`);
    if (nextCommand !== null) say(`To carry on: ${nextCommand}`);
  }
  if (batch !== null)
    say(`To bring its batch's output folder up to date: longhaul report ${batch} --out DIR`);
  if (result.files.length > 0)
    say(`To export ${plural(result.files.length, 'file')}: longhaul report ${result.id}`);
  say(logfmt({ ...endingFields(result), elapsed: duration(result.elapsedMs).replace(' ', '') }));
  if (handle.url !== null) say(handle.url);
}
