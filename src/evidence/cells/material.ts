/** What filling cells and comparing answers both go by. */
import { isResult } from '../../core/blocks.js';
import { questionOf } from '../../core/question.js';
import type { RunState } from '../../core/run-state.js';
import { excerpt } from '../../core/text.js';
import { joinPassages } from '../../core/transcript.js';
import { citedTextsOf } from '../claims.js';
import { canGoOn, type Side } from '../side-task.js';

const LONGEST_QUESTION = 4000;

export function answerOf(run: RunState): string {
  return joinPassages(citedTextsOf(run, 'completed').map(({ text }) => text));
}

export function shortQuestionOf({ job }: RunState): string {
  return excerpt(questionOf(job), LONGEST_QUESTION);
}

export function hasFailedLookup({ conversation }: RunState): boolean {
  return conversation.some(({ message }) =>
    message.content.some(
      (block) => isResult(block) && (block as { content?: { error_code?: string } }).content?.error_code,
    ),
  );
}

export function wasRefused(sides: Side<unknown>[]): boolean {
  return sides.at(-1)?.run.result?.outcome.status === 'refused';
}

/** For a task of one request: it gets one try in an execution, and none after a refusal. */
export function mayAskAnew(sides: Side<unknown>[]): boolean {
  const last = sides.at(-1);
  return !last || !(last.wasTried || canGoOn(last.run) || wasRefused(sides));
}
