/** Does the bookkeeping of a run's tasks: plans their side runs, counts what those cost, and stores what came of them. */
import { isDeepStrictEqual } from 'node:util';
import type { PlannedJob } from '../core/batch-protocol.js';
import { messageOf, StoreError } from '../core/errors.js';
import { isOpen, type JobRecord } from '../core/executions.js';
import { countedMicros } from '../core/ledger.js';
import { hasAnswer, totalsOf } from '../core/outcome.js';
import type { RunState } from '../core/run-state.js';
import { type AnswerTaskName, missingTasks, type SideSpend, type WantedTask } from '../core/side-runs.js';
import { wellFormed } from '../core/text.js';
import { leftOf } from '../core/work-left.js';
import { canGoOn, type Draft, type Side, type TaskContext } from '../evidence/side-task.js';
import { ANSWER_TASKS } from '../evidence/tasks.js';
import { dateOf, freezeJob } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { mapInOrder } from '../queries/reader.js';
import type { RunLog, Store } from '../store/store.js';
import { assertSameJob } from './begin.js';

export interface Round {
  /** Empty when the task has nothing more to try. */
  jobs: PlannedJob[];
  /** What is left of the job's cost limit. */
  budgetMicros: number;
}

/** The side runs to start next. `tried` are those that this execution has offered to its pool already. */
export async function nextRound(
  store: Store,
  log: RunLog,
  wanted: WantedTask,
  tried: string[],
): Promise<Round> {
  const { state: run } = log;
  await countSideRuns(store, log);
  const hasWork = ({ run: side, wasTried }: Side<unknown>): boolean => !wasTried && canGoOn(side);
  let context = await contextOf(store, run, wanted, tried);
  // What has been begun is finished first: the task may need it to plan the rest.
  if (!context.sides.some(hasWork)) {
    await addSideRuns(store, log, wanted, await ANSWER_TASKS[wanted.task as AnswerTaskName].plan(context));
    context = await contextOf(store, run, wanted, tried);
  }

  const left = leftOf(run, context.terms.limits);
  const budgetMicros = left.tokens > 0 ? left.micros : 0;
  const open = context.sides.filter(hasWork);
  if (open.length === 0) await conclude(log, wanted, context);
  // Each may have a share, so that one side run cannot take what the others need.
  const share = Math.ceil(budgetMicros / Math.min(open.length, SIDE_RUNS_AT_ONCE * 2));
  const labels = new Map(run.sideRuns.all.map(({ id, label }) => [id, label]));
  const jobs = open.map(({ id, run: side }, index): PlannedJob => {
    const spentMicros = countedMicros(totalsOf(side));
    return {
      index,
      id,
      label: labels.get(id) ?? id,
      spentMicros,
      limitMicros: spentMicros + Math.max(1, share),
      needsLittle: true,
    };
  });
  return { jobs, budgetMicros };
}

export const SIDE_RUNS_AT_ONCE = 4;

/**
 * Before a run's result is stored: whatever stopped it, its side runs are counted, and its tasks say how far they
 * got. Returns warnings, because the answer is worth more than any task.
 */
export async function closeTasks(store: Store, log: RunLog): Promise<string[]> {
  const { state: run } = log;
  try {
    await countSideRuns(store, log);
    const tried = run.sideRuns.all.map(({ id }) => id);
    for (const wanted of run.execution && hasAnswer(run) ? missingTasks(run, run.execution) : [])
      await conclude(log, wanted, await contextOf(store, run, wanted, tried));
    return [];
  } catch (error) {
    if (error instanceof StoreError) throw error;
    return [`The work after the answer, such as its check, could not be finished: ${messageOf(error)}`];
  }
}

async function contextOf(
  store: Store,
  run: RunState,
  wanted: WantedTask,
  tried: string[],
): Promise<TaskContext<unknown>> {
  if (!run.execution) throw new Error(`The log of ${run.id} has no execution.`);
  const load = async (id: string): Promise<RunState> => (await store.run(id).sync()).state;
  const sides = await mapInOrder(run.sideRuns.of(wanted), async ({ id, about }) => ({
    id,
    about,
    run: await load(id),
    wasTried: tried.includes(id),
  }));
  return { run, terms: run.execution, sides, load };
}

/** Their jobs are written first, so that the parent never names a side run that cannot be started. */
async function addSideRuns(
  store: Store,
  log: RunLog,
  wanted: WantedTask,
  drafts: Draft<unknown>[],
): Promise<void> {
  const { state: run } = log;
  const { header, execution, job: parent } = run;
  if (drafts.length === 0 || !header || !execution) return;
  const planned = run.sideRuns.all.length;
  const { metadata, inference_geo, workspace_id, user_profile_id } = parent.params;
  const request = wellFormed({ metadata, inference_geo, workspace_id, user_profile_id });

  const runs = await mapInOrder(drafts.entries(), async ([index, { name, label, about, job }]) => {
    const fingerprint = fingerprintOf([job], undefined);
    const id = `${run.id}.${name}-${planned + index + 1}-${fingerprint.slice(0, 4)}`;
    const options = { economy: execution.economy, date: dateOf(new Date()), readAttachment: () => undefined };
    const frozen = await freezeJob(
      { preview: parent.preview, tag: parent.tag, ...job, request: { ...request, ...job.request } },
      options,
    );
    const record: JobRecord = {
      type: 'job',
      fingerprint,
      job: { ...frozen, title: label },
      batch: header.batch,
      parent: { id: run.id, task: wanted.task },
    };
    const side = await store.run(id).sync();
    await side.append((state) => (state.header ? undefined : record));
    assertSameJob(side, record);
    return { id, label, about };
  });
  const isStillDue = (): boolean => run.sideRuns.all.length === planned && isOpen(run, execution.token);
  await log.append(() =>
    isStillDue() ? { type: 'side_runs', ...wanted, runs, paidBy: execution.paidBy } : undefined,
  );
}

async function countSideRuns(store: Store, log: RunLog): Promise<void> {
  const unsettled = log.state.sideRuns.all.filter(
    ({ spend }) => spend?.status !== 'completed' && spend?.status !== 'refused',
  );
  const changes = await mapInOrder(unsettled, async ({ id, spend: before }): Promise<SideSpend[]> => {
    const { state: side } = await store.run(id).sync();
    const { usage, costUsd, lost } = totalsOf(side);
    const spend: SideSpend = {
      id,
      status: side.result?.outcome.status ?? 'interrupted',
      usage,
      costUsd,
      lost,
    };
    return side.execution && !isDeepStrictEqual(spend, before) ? [spend] : [];
  });
  const runs = changes.flat();
  if (runs.length > 0) await log.append((run) => (run.result ? undefined : { type: 'side_spend', runs }));
}

async function conclude(log: RunLog, wanted: WantedTask, context: TaskContext<unknown>): Promise<void> {
  const { findings, isWhole } = wellFormed(
    await ANSWER_TASKS[wanted.task as AnswerTaskName].conclude(context),
  );
  await log.append((run) => {
    const before = run.sideRuns.resultOf(wanted);
    const isNew = before?.isWhole !== isWhole || !isDeepStrictEqual(before.findings, findings);
    return isNew && !run.result ? { type: 'task', ...wanted, isWhole, findings } : undefined;
  });
}
