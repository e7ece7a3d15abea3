import type { AnswerTaskName } from '../core/log/side-runs.js';
import { cells } from './cells/task.js';
import { compare } from './compare/task.js';
import { check } from './check/task.js';
import type { SideTask } from './task.js';

/** What a run can do once it has its answer. */
export const ANSWER_TASKS: Record<AnswerTaskName, SideTask<unknown, unknown>> = { cells, compare, check };
