import { isCut } from '../core/conversation/blocks.js';
import type { Claim } from '../core/job/claims.js';
import type { Outcome } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt, plural } from '../core/text.js';
import { failedLookups } from '../evidence/failed-lookups.js';
import { doubtAbout } from '../evidence/shown-text.js';
import { verdictWarnings } from '../evidence/verdicts.js';
import { attemptWarnings } from './attempt-warnings.js';

/** All that a reader should know before trusting the result. `run`, `batch` and the report all show this list. */
export function* warningsOf(run: RunState, outcome: Outcome, claims: Claim[]): Generator<string> {
  const { segments, carried, transcript } = run.conversation;
  yield* verdictWarnings(claims);
  if (outcome.status === 'completed') {
    const doubt = doubtAbout(transcript);
    if (doubt) yield `${doubt}. "text" and the Markdown hold all of it.`;
    if (transcript.isBlank && segments.length > 0)
      yield 'The stop sequence came before any answer, so the answer is blank.';
  }

  if (outcome.status !== 'refused') yield* evidenceWarnings(run, outcome, claims);

  const cuts = carried.filter(({ message }, index) => isCut(message) && carried[index + 1]?.sent.note);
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
  yield* run.job.warnings ?? [];
  yield* run.result?.warnings ?? [];
}

function* evidenceWarnings(run: RunState, { status }: Outcome, claims: Claim[]): Generator<string> {
  const failed = failedLookups(run);
  if (failed.length > 0) {
    const codes = [...new Set(failed.map(({ errorCode }) => errorCode))].join(', ');
    yield `${plural(failed.length, 'lookup')} failed (${excerpt(codes, 100)}), so the answer may have gaps.`;
  }
  const untraced = claims.flatMap(({ evidence }) => evidence).filter(({ url }) => url === null).length;
  if (untraced > 0)
    yield `The source of ${plural(untraced, 'quote')} is unknown: it could not be traced to one page.`;

  // A run of format 1 searched from code, where citations were not to be expected.
  const isCitingExpected = status === 'completed' && run.job.references === 'reading_order';
  if (isCitingExpected && claims.length === 0 && hasSearched(run))
    yield 'The run searched the web, but its answer cites nothing, so it cannot be checked against a source.';
}

function hasSearched({ conversation: { carried } }: RunState): boolean {
  return carried.some(({ message }) =>
    message.content.some((block) => block.type === 'web_search_tool_result' && Array.isArray(block.content)),
  );
}
