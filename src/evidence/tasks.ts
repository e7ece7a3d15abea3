import type { AnswerTaskName } from '../core/side-runs.js';
import { cells } from './cells/task.js';
import { compare } from './changes/task.js';
import { check } from './check/task.js';
import type { SideTask } from './side-task.js';

/** What a run can do once it has its answer. */
export const ANSWER_TASKS: Record<AnswerTaskName, SideTask<unknown, unknown>> = { cells, compare, check };
