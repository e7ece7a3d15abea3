/** The map of tasks. Adding one takes its folder and a line here. */
import type { FrozenJob, PinnedJob } from '../core/job/job.js';
import type { RunTerms } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import type { TaskName } from '../core/log/side-runs.js';
import { cells } from './cells/task.js';
import { check } from './check/task.js';
import { compare } from './compare/task.js';
import { branches } from './deep/branches.js';
import { gaps, plan } from './deep/questions.js';
import { write } from './deep/write.js';
import type { ResultAdditions, SideTask } from './task.js';

/** Those that follow the answer are done in this order. The check is last, because it can use all the money that is left. */
const TASKS: SideTask<unknown, unknown>[] = [plan, branches, gaps, write, cells, compare, check];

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

export function additionsOf(run: RunState): ResultAdditions {
  const all = TASKS.map((task) => task.additions?.(run) ?? {});
  const merged = all.reduce((sum, additions) => ({ ...sum, ...additions }));
  return { ...merged, notes: all.flatMap(({ notes = [] }) => notes) };
}
