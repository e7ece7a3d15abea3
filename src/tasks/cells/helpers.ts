/** Helpers shared by the tasks that fill, research and compare cells. */
import { joinPassages } from '../../core/conversation/transcript.js';
import type { Column } from '../../core/job/columns.js';
import { questionOf } from '../../core/job/question.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import { excerpt } from '../../core/text.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { canGoOn, type Side } from '../task.js';

const LONGEST_QUESTION = 4000;

export function answerTextOf(run: RunState): string {
  return joinPassages(citedTextsOf(run, 'completed').map(({ text }) => text));
}

export function shortQuestionOf({ job }: RunState): string {
  return excerpt(questionOf(job), LONGEST_QUESTION);
}

export function wantedColumns({ job }: RunState, terms: Pick<RunTerms, 'columns'>): Column[] {
  return terms.columns ?? job.columns ?? [];
}

export function wasRefused(sides: Side<unknown>[]): boolean {
  return sides.at(-1)?.run.result?.outcome.status === 'refused';
}

/** Whether a task of one request may send a new one. It gets one try in each execution, and none after a refusal. */
export function mayAskAgain(sides: Side<unknown>[]): boolean {
  const last = sides.at(-1);
  return !last || !(last.wasTried || canGoOn(last.run) || wasRefused(sides));
}
