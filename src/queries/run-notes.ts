/** All that a reader should know before trusting a run's result. `run`, `batch` and the report all show this list. */
import { isCut } from '../core/conversation/blocks.js';
import type { Claim } from '../core/job/claims.js';
import type { AnswerNote, EvidenceNote, Note, RequestNote } from '../core/job/notes.js';
import type { Outcome } from '../core/job/result.js';
import { spendingOf } from '../core/job/spending.js';
import type { RunState } from '../core/log/run-state.js';
import { distinct } from '../core/mapping.js';
import { failedLookups } from '../evidence/lookups.js';
import { answerOf } from '../evidence/shown-text.js';
import { verdictNotes } from '../evidence/verdicts.js';

export function* notesOf(run: RunState, outcome: Outcome, claims: Claim[]): Generator<Note> {
  yield* verdictNotes(claims);
  yield* answerNotes(run, outcome);
  if (outcome.status !== 'refused') yield* evidenceNotes(run, outcome, claims);
  yield* requestNotes(run, outcome);
  yield* run.job.notes ?? [];
  yield* run.result?.notes ?? [];
}

function* answerNotes(run: RunState, { status }: Outcome): Generator<AnswerNote> {
  const { segments, carried, transcript } = run.conversation;
  if (status === 'completed') {
    const { passages, notes } = answerOf(run);
    yield* notes;
    if (transcript.isBlank && passages.length === 1 && segments.length > 0) yield { kind: 'answer_blank' };
  }

  const cuts = carried.filter(({ message }, index) => isCut(message) && carried[index + 1]?.sent.note);
  if (cuts.length > 0) {
    const stopReasons = [...new Set(cuts.map(({ turn }) => turn.stopReason))];
    yield { kind: 'response_cut', stopReasons, times: cuts.length };
  }

  const last = segments.at(-1);
  if (last?.shortfall?.kind === 'expectation_unmet') yield last.shortfall;
  if (last?.outputProblem !== undefined) yield { kind: 'schema_mismatch', problem: last.outputProblem };
  if (last?.sent.ask === 'wrap_up' && last.turn.stopReason !== 'end_turn')
    yield { kind: 'wrap_up_cut', stopReason: last.turn.stopReason };
}

function* evidenceNotes(run: RunState, { status }: Outcome, claims: Claim[]): Generator<EvidenceNote> {
  const failed = failedLookups(run);
  if (failed.length > 0) {
    const errorCodes = [...new Set(failed.map(({ errorCode }) => errorCode))];
    const urls = [...new Set(failed.flatMap(({ url }) => url ?? []))];
    yield { kind: 'lookup_failed', count: failed.length, errorCodes, urls };
  }
  const untraced = claims.flatMap(({ evidence }) => evidence).filter(({ url }) => url === null).length;
  if (untraced > 0) yield { kind: 'quotes_untraced', count: untraced };

  // A run of format 1 searched from code, where citations were not to be expected.
  const isCitingExpected = status === 'completed' && run.job.references === 'reading_order';
  if (isCitingExpected && claims.length === 0 && hasSearched(run)) yield { kind: 'nothing_cited' };
}

function* requestNotes(run: RunState, outcome: Outcome): Generator<RequestNote> {
  const { concessions, attemptsAtNext, openMessageBatch } = run.conversation;
  const { attempts, estimatedCostUsd } = outcome.lost;
  if (attempts > 0) yield { kind: 'attempts_lost', attempts, estimatedCostUsd };
  yield* distinct([...concessions, ...run.sideRuns.all.flatMap(({ spend }) => spend?.concessions ?? [])]);

  const last = attemptsAtNext.findLast(({ failure }) => failure && failure.errorClass !== 'cancelled');
  if (last?.failure && outcome.status !== 'failed')
    yield { kind: 'last_request_failed', isWrapUp: last.ask === 'wrap_up', error: last.failure.error };
  if (openMessageBatch)
    yield { kind: 'message_batch_open', messageBatchId: openMessageBatch.messageBatchId ?? null };
  for (const model of spendingOf(run).unpriced) yield { kind: 'model_unpriced', model };
}

function hasSearched({ conversation: { blocks } }: RunState): boolean {
  return blocks.some((block) => block.type === 'web_search_tool_result' && Array.isArray(block.content));
}
