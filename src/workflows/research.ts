/** One run: ask the model, act on its stop reason, and go on until it has finished or a limit says no. */
import { CancellationScope, continueAsNew } from '@temporalio/workflow';
import { decide } from '../core/conversation/decide.js';
import { limitAhead } from '../core/conversation/loop-state.js';
import { usesItems } from '../core/job/list.js';
import type { ResearchKind } from '../core/job/research.js';
import type { ResearchInput, RunOutcome } from '../core/protocol.js';
import type { AbortReason, Ending, Status } from '../core/job/result.js';
import { LIST, REPORT, researchDeeply, type Steps, writeUp } from './deep.js';
import { endingFrom, failIfFailed } from './failures.js';
import { takesStep } from './older-histories.js';
import { Run } from './run.js';
import { doTask } from './side-runs.js';

interface Method {
  research(run: Run): Promise<Ending>;
  /** Writes up what a stopped run has found, and researches no further. */
  writeUp(run: Run): Promise<unknown>;
  /** Whether the tasks follow research that has ended so. */
  hasTasksAfter(status: Status): boolean;
}

const METHODS: Record<ResearchKind, Method> = {
  conversation: { research: converse, writeUp: writeUpConversation, hasTasksAfter: isCompleted },
  deep: inBranches(REPORT),
  reading: inBranches(REPORT),
  list: { ...inBranches(LIST), hasTasksAfter: usesItems },
};

export async function research(input: ResearchInput): Promise<RunOutcome> {
  const run = await CancellationScope.nonCancellable(() => Run.open(input));
  if (run.settings.stored) return failIfFailed(run.settings.stored);

  const { clock } = run;
  const ending: Ending = input.cancel
    ? { status: 'cancelled' }
    : await clock.bound(() => carryOut(run)).catch((error: unknown) => endingFrom(error, clock.ranOut));
  return failIfFailed(await CancellationScope.nonCancellable(() => run.finish(ending)));
}

/** The research, in the way that the job has chosen, and then the tasks on its answer. */
async function carryOut(run: Run): Promise<Ending> {
  const { settings } = run;
  const method = METHODS[settings.research];
  if (settings.writeUp && takesStep(settings, 'write-up')) {
    await method.writeUp(run);
    return settings.writeUp;
  }
  const ending = await method.research(run);
  if (method.hasTasksAfter(ending.status)) for (const task of settings.tasks) await doTask(run, task);
  return ending;
}

function inBranches(steps: Steps): Method {
  return {
    research: (run) => researchDeeply(run, steps),
    writeUp: (run) => writeUp(run, steps),
    hasTasksAfter: isCompleted,
  };
}

function isCompleted(status: Status): boolean {
  return status === 'completed';
}

async function converse(run: Run): Promise<Ending> {
  for (;;) {
    const next = decide(run.loop, run.settings.policy);
    if (next.ending) return next.ending;

    const limit = limitAhead(run.loop, run.settings.limits);
    if (limit) return stopAt(limit, run);

    if (run.historyIsLong)
      await continueAsNew<typeof research>({ execution: run.ref.execution, deadline: run.clock.deadline });

    const outcomes = await run.runTools(next.calls);
    if (outcomes.includes('needs_approval')) return { status: 'needs_approval' };

    // Lost attempts can use up a limit between retries, where only the activity sees it.
    const limitWhileRetrying = await run.request(next.ask);
    if (limitWhileRetrying) return stopAt(limitWhileRetrying, run);
  }
}

async function stopAt(reason: AbortReason, run: Run): Promise<Ending> {
  if (run.settings.policy.wrapUp && reason !== 'wall_budget' && reason !== 'spend_cap') await run.wrapUp();
  return { status: 'aborted', reason };
}

async function writeUpConversation(run: Run): Promise<void> {
  // An open Message Batch is collected first, in place of what was asked for.
  if (run.settings.ordered) await run.wrapUp();
  await run.wrapUp();
}
