/** What the commands that continue stored work have in common. */
import type { Located } from '../client/locate.js';
import { LonghaulError } from '../core/errors.js';
import type { BatchResumeOptions, Longhaul, ResumeOptions } from '../index.js';
import {
  type BatchFlags,
  batchTermsOf,
  type FollowFlags,
  type LimitFlags,
  outOf,
  setupOf,
  type ToolFlags,
} from './flags.js';
import { withSession } from './session.js';

export interface ResumeFlags extends LimitFlags, ToolFlags, FollowFlags, BatchFlags {
  all?: boolean;
  here?: boolean;
  economy?: boolean;
  wrapUp?: boolean;
}

interface Resumption {
  longhaul: Longhaul;
  options: BatchResumeOptions & ResumeOptions;
  out: string | undefined;
  isStanding: boolean;
}

export function assertFlagsFit({ id, kind, isList }: Located, flags: ResumeFlags): void {
  if (kind === 'batch' && flags.text)
    throw new LonghaulError(
      `${id} is a batch, and --text prints the answer of a run. To list its jobs: longhaul show ${id}`,
    );
  if (kind === 'run' && (flags.concurrency !== undefined || (flags.budget !== undefined && !isList))) {
    throw new LonghaulError(
      `${id} is a run. --budget and --concurrency are for a batch; a run has --max-cost.`,
    );
  }
}

/** Opens a session with the queue, or the tools, that a run or batch last had, unless the flags say otherwise. */
export function asItWasStarted<T>(
  found: Located,
  flags: ResumeFlags,
  use: (resumption: Resumption) => Promise<T>,
): Promise<T> {
  const { execution, demo, kind } = found;
  const isHere = flags.here ?? (flags.tools ?? flags.mcp ?? flags.allowEnv) !== undefined;
  const taskQueue = flags.taskQueue ?? (isHere || execution?.owner ? undefined : execution?.taskQueue);
  const isStanding = taskQueue !== undefined;
  if (isStanding && (isHere || demo))
    throw new LonghaulError(
      "A demo, --here, --tools, --mcp and --allow-env use this command's own worker. Leave out --task-queue.",
    );

  // A background worker writes a run's folder after its result. If it dies in between, no other worker will.
  const backgroundOut = kind === 'run' && execution?.owner ? execution.out : undefined;
  const earlierOut = execution?.clientOut ?? backgroundOut ?? undefined;
  // A job's folder is its batch's, which holds all of the batch.
  const out =
    flags.out ?? (found.batch === undefined && !(flags.detach && isStanding) ? earlierOut : undefined);
  const setup = { ...execution?.setup, ...setupOf(flags), demo: demo || undefined };
  const options = {
    ...batchTermsOf(flags),
    ...outOf({ ...flags, out }),
    wrapUp: flags.wrapUp,
    taskQueue: taskQueue ?? null,
  };
  return withSession(
    { ...setup, standing: isStanding, detach: flags.detach, logEndings: kind === 'batch' },
    (longhaul) => use({ longhaul, options, out, isStanding }),
  );
}
