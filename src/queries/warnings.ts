import { isCut } from '../core/blocks.js';
import type { Outcome } from '../core/result.js';
import type { RunState } from '../core/run-state.js';
import { plural } from '../core/text.js';
import { plainText, type Transcript } from '../core/transcript.js';
import { attemptWarnings } from './attempt-warnings.js';

/** Why the text after the last tool call may not be the whole answer, if there is a reason. */
export function doubtAbout({ earlier, answer, isSplit }: Transcript): string | undefined {
  if (isSplit) return 'The model used a tool after its text was cut, so "answer" may lack its beginning';
  const before = earlier.reduce((length, passage) => length + plainText(passage).length, 0);
  const isLopsided = before >= 500 && before > 3 * plainText(answer).length;
  return isLopsided ? 'Far more text was written before the last tool call than after it' : undefined;
}

/** All that a reader should know before trusting the result. */
export function* warningsOf(run: RunState, outcome: Outcome): Generator<string> {
  const { segments, conversation, transcript } = run;
  if (outcome.status === 'completed') {
    const doubt = doubtAbout(transcript);
    if (doubt) yield `${doubt}. "text" and the Markdown hold all of it.`;
    if (transcript.isBlank) yield 'The stop sequence came before any answer, so the answer is blank.';
  }

  const cuts = conversation.filter(
    ({ message }, index) => isCut(message) && conversation[index + 1]?.sent.note,
  );
  if (cuts.length > 0) {
    const reasons = [...new Set(cuts.map(({ turn }) => turn.stopReason))].join(' and ');
    yield `The response was cut by ${reasons} ${plural(cuts.length, 'time')} and continued. Check the joins.`;
  }

  yield* attemptWarnings(run, outcome);

  const last = segments.at(-1);
  if (last?.outputProblem !== undefined) yield `The output does not match the schema: ${last.outputProblem}.`;
  if (last?.sent.ask === 'wrap_up' && last.turn.stopReason !== 'end_turn') {
    yield `The wrap-up call stopped with ${last.turn.stopReason}, so its write-up is not whole.`;
  }
  yield* run.result?.warnings ?? [];
}
