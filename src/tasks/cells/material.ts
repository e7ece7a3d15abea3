/** What filling cells and comparing answers both go by. */
import { questionOf } from '../../core/job/question.js';
import type { RunState } from '../../core/log/run-state.js';
import { excerpt } from '../../core/text.js';
import { joinPassages } from '../../core/conversation/transcript.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { failedLookups } from '../../evidence/failed-lookups.js';
import { canGoOn, type Side, type TaskContext } from '../task.js';

const LONGEST_QUESTION = 4000;

export function answerOf(run: RunState): string {
  return joinPassages(citedTextsOf(run, 'completed').map(({ text }) => text));
}

export function shortQuestionOf({ job }: RunState): string {
  return excerpt(questionOf(job), LONGEST_QUESTION);
}

/** Whether the research could not look somewhere: a lookup failed, or a deep run's branch was refused. */
export async function hasGaps({ run, sidesOf }: TaskContext<null>): Promise<boolean> {
  const research = [run, ...(await sidesOf('branches')).map((branch) => branch.run)];
  return research.some((each) => failedLookups(each).length > 0 || each.result?.outcome.status === 'refused');
}

export function wasRefused(sides: Side<unknown>[]): boolean {
  return sides.at(-1)?.run.result?.outcome.status === 'refused';
}

/** For a task of one request: it gets one try in an execution, and none after a refusal. */
export function mayAskAnew(sides: Side<unknown>[]): boolean {
  const last = sides.at(-1);
  return !last || !(last.wasTried || canGoOn(last.run) || wasRefused(sides));
}
