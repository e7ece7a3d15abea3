/** Does the bookkeeping of a run's tasks: plans their side runs, counts what those cost, and stores what came of them. */
import { isDeepStrictEqual } from 'node:util';
import type { Note } from '../core/job/notes.js';
import { hasAnswer, researchRulesOf } from '../core/job/research-rules.js';
import type { PlannedJob, Round } from '../core/pool/protocol.js';
import { type BranchAbout, branchesOf } from '../core/job/deep.js';
import { messageOf, StoreError } from '../core/errors.js';
import { isOpen, type JobRecord } from '../core/log/executions.js';
import { dateToldTo } from '../core/job/house-rules.js';
import type { PinnedJob } from '../core/job/job.js';
import type { Branch } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import type { SideRun, WantedTask } from '../core/log/side-runs.js';
import type { Prices } from '../core/prices.js';
import { wellFormed } from '../core/text.js';
import { newSideSpend } from '../queries/summary.js';
import { shownQuestion } from '../queries/workflow-pages.js';
import { taskNamed } from '../tasks/index.js';
import { canGoOn, type Conclusion, type Draft, type Side, type TaskContext } from '../tasks/task.js';
import { dateOf } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { freezeSideJob } from '../jobs/side-job.js';
import { mapInOrder } from '../queries/reader.js';
import type { RunLog, Store } from '../store/store.js';
import { assertSameJob } from './begin.js';
import { getsAnotherTurn, shareOut } from './side-run-shares.js';

/** What planning needs of a worker. */
interface Planner {
  store: Store;
  cheapModel: string;
  prices: Prices;
}

/** The side runs to start next. `tried` are those that this execution has offered to its pool already. */
export async function nextRound(
  worker: Planner,
  log: RunLog,
  wanted: WantedTask,
  tried: string[],
): Promise<Round & { concurrency: number }> {
  const { store, prices } = worker;
  const { state: run } = log;
  const task = taskNamed(wanted.task);
  const openIn = (context: TaskContext<unknown>): Side<unknown>[] =>
    context.sides
      .filter((side) => !side.wasTried || getsAnotherTurn(side, tried))
      .filter((side) => task.isOpen?.(side, context) ?? canGoOn(side.run));
  await countSideRuns(store, log);
  let context = await contextOf(store, run, wanted, tried);
  // What has been begun is finished first: the task may need it to plan the rest.
  if (openIn(context).length === 0 || task.replans) {
    await addSideRuns(worker, log, wanted, await task.plan(context));
    context = await contextOf(store, run, wanted, tried);
  }

  const { jobs, concurrency, budgetMicros } = shareOut(task, context, openIn(context), prices);
  const conclusion = jobs.length === 0 ? await conclude(log, wanted, context) : undefined;
  const { ending, hasMore } = conclusion ?? {};
  return { jobs, concurrency, budgetMicros, ending, hasMore, branches: shownBranches(run, jobs) };
}

function shownBranches(run: RunState, starting: PlannedJob[]): (Branch & BranchAbout)[] {
  return branchesOf(run, 'running').map(({ id, question, status, costUsd, round }) => ({
    id,
    costUsd,
    round,
    question: shownQuestion(run, question),
    status: starting.some((job) => job.id === id) ? 'running' : status,
  }));
}

/**
 * Before a run's result is stored: whatever stopped it, its side runs are counted, and its tasks say how far they
 * got. Returns a note if that fails, because the answer is worth more than any task.
 */
export async function closeTasks(store: Store, log: RunLog): Promise<Note[]> {
  const { state: run } = log;
  try {
    await countSideRuns(store, log);
    const tried = run.sideRuns.all.map(({ id }) => id);
    const { lastTask: task, usesPartialAnswer } = researchRulesOf(run);
    if (task !== undefined && !hasAnswer(run))
      await conclude(log, { task }, await contextOf(store, run, { task }, tried));
    const { tasks = [] } = run.execution ?? {};
    const ofUnfinished = usesPartialAnswer ? tasks : [];
    for (const wanted of hasAnswer(run) ? run.sideRuns.missing(tasks) : ofUnfinished)
      await conclude(log, wanted, await contextOf(store, run, wanted, tried));
    return [];
  } catch (error) {
    if (error instanceof StoreError) throw error;
    return [{ kind: 'side_runs_unreadable', error: messageOf(error) }];
  }
}

async function contextOf(
  store: Store,
  run: RunState,
  wanted: WantedTask,
  tried: string[],
): Promise<TaskContext<unknown>> {
  if (!run.execution) throw new Error(`The log of ${run.id} has no execution.`);
  const read = <About>(sides: SideRun[]): Promise<Side<About>[]> =>
    mapInOrder(sides, async ({ id, about }) => ({
      id,
      about: about as About,
      run: await store.readRun(id),
      wasTried: tried.includes(id),
    }));
  return {
    run,
    terms: run.execution,
    sides: await read(run.sideRuns.of(wanted)),
    sidesOf: (task) => read(run.sideRuns.of({ task })),
    load: store.readRun,
    date: dateOf(new Date()),
  };
}

/** Their jobs are written first, so that the parent never names a side run that cannot be started. */
async function addSideRuns(
  { store, cheapModel }: Planner,
  log: RunLog,
  wanted: WantedTask,
  drafts: Draft<unknown>[],
): Promise<void> {
  const { state: run } = log;
  const { header, execution, job: parent } = run;
  if (drafts.length === 0 || !header || !execution) return;
  const planned = run.sideRuns.all.length;
  const options = { economy: execution.economy, date: dateToldTo(parent) ?? dateOf(new Date()), cheapModel };

  const runs = await mapInOrder(drafts.entries(), async ([index, { name, label, about, job }]) => {
    const fingerprint = fingerprintOf([job as PinnedJob]);
    const id = `${run.id}.${name}-${planned + index + 1}-${fingerprint.slice(0, 4)}`;
    const frozen = 'params' in job ? job : await freezeSideJob(job, parent, options);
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
    isStillDue()
      ? { type: 'side_runs', task: wanted.task, key: wanted.key, runs, paidBy: execution.paidBy }
      : undefined,
  );
}

/** Throws if a side run is damaged, but only once the others have been counted. */
async function countSideRuns(store: Store, log: RunLog): Promise<void> {
  const damage: Error[] = [];
  const runs = await newSideSpend(store, log.state, 'interrupted', (error) => damage.push(error));
  if (runs.length > 0) await log.append((run) => (run.result ? undefined : { type: 'side_spend', runs }));
  if (damage[0]) throw damage[0];
}

async function conclude(
  log: RunLog,
  wanted: WantedTask,
  context: TaskContext<unknown>,
): Promise<Conclusion<unknown>> {
  const conclusion = wellFormed(await taskNamed(wanted.task).conclude(context));
  const { findings, isWhole } = conclusion;
  await log.append((run) => {
    const before = run.sideRuns.resultOf(wanted);
    const isStale = run.sideRuns.resultsOf(wanted.task).length === wanted.staleResults;
    const isNew = isStale || before?.isWhole !== isWhole || !isDeepStrictEqual(before.findings, findings);
    return isNew && !run.result
      ? { type: 'task', task: wanted.task, key: wanted.key, isWhole, findings }
      : undefined;
  });
  return conclusion;
}
