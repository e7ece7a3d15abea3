/** Whether a response that ends its turn leaves an answer that can be called complete. */
import { isCall, isResult } from '../../core/conversation/blocks.js';
import { limitAhead } from '../../core/conversation/loop-state.js';
import { joinPassages } from '../../core/conversation/transcript.js';
import type { Shortfall } from '../../core/job/notes.js';
import { researchLimits } from '../../core/job/totals.js';
import type { Attempt, SegmentRecord } from '../../core/log/conversation-records.js';
import { RunState } from '../../core/log/run-state.js';
import { countWords } from '../../core/words.js';
import { citedTextsOf } from '../claims.js';
import { answerIn } from './parts.js';

/** What the answer would lack once this segment is stored. It is kept in the segment, where the loop reads it. */
export function shortfallAfter(run: RunState, sent: Attempt, segment: SegmentRecord): Shortfall | undefined {
  const { job, conversation, execution } = run;
  const { content, stop_reason: stopReason } = segment.message;
  const endsTurn = stopReason === 'end_turn' || stopReason === 'stop_sequence';
  if (!endsTurn || sent.ask === 'format' || sent.ask === 'wrap_up') return undefined;
  const hasUsedTools =
    conversation.carried.length > 0 || content.some((each) => isCall(each) || isResult(each));
  const mayAsk = job.answerParts === 'join_or_ask' && hasUsedTools && !conversation.loop.askedToFinish;
  if (!mayAsk && !job.expect) return undefined;

  const ended = withSegment(run, sent, segment);
  const unmet = unmetExpectations(ended);
  if (unmet) return unmet;
  const { loop, transcript } = ended.conversation;
  // At a limit, the joined parts and a warning serve better than no answer.
  const isAtLimit =
    execution && limitAhead({ ...loop, lost: conversation.loop.lost }, researchLimits(execution));
  return mayAsk && !isAtLimit && answerIn(transcript).isInDoubt ? { kind: 'answer_joined' } : undefined;
}

function unmetExpectations(run: RunState): Shortfall | undefined {
  if (!run.job.expect) return undefined;
  const { minWords = 0, minSources = 0 } = run.job.expect;
  const passages = citedTextsOf(run, 'completed');
  const words = countWords(joinPassages(passages.map(({ text }) => text)));
  const evidence = passages.flatMap(({ claims }) => claims).flatMap((claim) => claim.evidence);
  const sources = new Set(evidence.flatMap(({ url }) => url ?? [])).size;
  if (words >= minWords && sources >= minSources) return undefined;
  return { kind: 'expectation_unmet', words, minWords, sources, minSources };
}

/** A copy of the run's conversation, with one more segment. */
function withSegment(run: RunState, sent: Attempt, segment: SegmentRecord): RunState {
  const copy = Object.assign(new RunState(run.id), { header: run.header, continues: run.continues });
  for (const stored of [
    ...run.conversation.segments,
    { ...segment, at: sent.at, v: sent.v, sent, calls: [] },
  ]) {
    copy.conversation.apply(stored.sent, undefined);
    copy.conversation.apply(stored, undefined);
    const calls = copy.conversation.segments.at(-1)?.calls ?? [];
    for (const [index, call] of calls.entries()) call.output = stored.calls[index]?.output;
  }
  return copy;
}
