/** The map of tasks. Adding one takes its folder and a line here. */
import type { FrozenJob, PinnedJob } from '../core/job/job.js';
import { hasAnswer, researchRulesOf } from '../core/job/research-rules.js';
import type { RunTerms } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import type { TaskName, WantedTask } from '../core/log/side-runs.js';
import { cells } from './cells/task.js';
import { check } from './check/task.js';
import { compare, compareAfterRepair } from './compare/task.js';
import { branches } from './deep/branches.js';
import { gaps, plan } from './deep/questions.js';
import { write } from './deep/write.js';
import { candidates, merge } from './find/candidates.js';
import { list } from './find/list.js';
import { extend, repair, withRepairsToCheck } from './repair/task.js';
import type { ResultAdditions, RowView, SideTask } from './task.js';

/**
 * The tasks that follow an answer run in this order. The check is late, because it can use all the money that is left.
 */
const TASKS: SideTask<unknown, unknown>[] = [
  plan,
  branches,
  candidates,
  merge,
  gaps,
  write,
  list,
  cells,
  extend,
  compare,
  check,
  repair,
  compareAfterRepair,
];

export function taskNamed(name: TaskName): SideTask<unknown, unknown> {
  const task = TASKS.find((each) => each.name === name);
  if (!task) throw new Error(`There is no task named ${name}.`);
  return task;
}

/** The terms, with the tasks that they and the job ask for. */
export function withTasks(job: PinnedJob | FrozenJob, terms: Omit<RunTerms, 'tasks'>): RunTerms {
  const tasks = TASKS.flatMap((task) => {
    const wanted = task.wantedBy?.(job, terms);
    return wanted ? { task: task.name, ...wanted } : [];
  });
  return { ...terms, tasks };
}

/**
 * The terms, with only the tasks that a run still has to do. Once one task is due, all later ones are due again,
 * because it may change their input.
 */
export function termsFor(run: RunState, given: RunTerms): RunTerms {
  if (!run.header) return given;
  // A list that was checked when its money ran out is checked again once it has grown.
  if (!hasAnswer(run))
    return researchRulesOf(run).usesPartialAnswer ? withDue(run, given, given.tasks) : given;
  const terms = withRepairsToCheck(run, given);
  const { tasks } = withTasks(run.job, terms);
  const first = tasks.findIndex((wanted) => {
    const task = taskNamed(wanted.task);
    return !(task.isDone?.(run, terms) ?? run.sideRuns.resultOf(wanted)?.isWhole);
  });
  return withDue(run, terms, first < 0 ? [] : tasks.slice(first));
}

function withDue(run: RunState, terms: RunTerms, due: WantedTask[]): RunTerms {
  return {
    ...terms,
    tasks: due.map((wanted) => ({ ...wanted, staleResults: run.sideRuns.resultsOf(wanted.task).length })),
  };
}

export function additionsOf(run: RunState, view: RowView = {}): ResultAdditions {
  const all = TASKS.map((task) => task.additions?.(run, view) ?? {});
  const merged = all.reduce((sum, additions) => ({ ...sum, ...additions }));
  return { ...merged, notes: all.flatMap(({ notes = [] }) => notes) };
}
