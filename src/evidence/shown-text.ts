/** Which of a run's text its result shows. */
import { cutText } from '../core/conversation/blocks.js';
import type { AnswerNote } from '../core/job/notes.js';
import type { Status } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { isBlank } from '../core/text.js';
import { type Passage, plainText, type Transcript } from '../core/conversation/transcript.js';
import { type Answer, answerIn } from './answer/parts.js';

export function shownPassages(run: RunState, status: Status | undefined): Passage[] {
  const { earlier, answer } = run.conversation.transcript;
  if (status === 'refused') return [];
  const fallsShort = status === 'truncated' && run.conversation.loop.last?.shortfall;
  if (status === 'completed' || fallsShort) return answerOf(run).passages;
  const writeUp = writeUpOf(run);
  return writeUp ? [writeUp] : [...earlier, [...answer, ...interruptedText(run)]];
}

export function answerOf({
  job,
  conversation: { transcript },
}: RunState): Pick<Answer, 'passages' | 'notes'> {
  if (job.answerParts) return answerIn(transcript);
  const { earlier, answer } = transcript;
  const doubt = doubtAbout(transcript);
  return doubt ? { passages: [...earlier, answer], notes: [doubt] } : { passages: [answer], notes: [] };
}

/** Why the text after the last tool call may not be the whole answer, if there is a reason. */
function doubtAbout({ earlier, answer, isSplit }: Transcript): AnswerNote | undefined {
  if (isSplit) return { kind: 'answer_split' };
  const before = earlier.reduce((length, passage) => length + plainText(passage).length, 0);
  const isLopsided = before >= 500 && before > 3 * plainText(answer).length;
  return isLopsided ? { kind: 'answer_lopsided' } : undefined;
}

export function writeUpOf(run: RunState): Passage | undefined {
  const last = run.conversation.segments.at(-1);
  if (last?.sent.ask !== 'wrap_up' || last.turn.stopReason === 'refusal') return undefined;
  const passage = [...last.message.content, ...cutText(last.message)].flatMap((block) =>
    block.type === 'text' ? { text: block.text, citations: block.citations ?? [] } : [],
  );
  return isBlank(plainText(passage)) ? undefined : passage;
}

/** What had streamed of the call that the wall budget or the user cut short. */
function interruptedText(run: RunState): Passage {
  const text = run.conversation.attemptsAtNext.findLast(({ failure }) => failure?.text)?.failure?.text;
  return text ? [{ text, citations: [] }] : [];
}
