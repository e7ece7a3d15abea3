/**
 * The stop-reason table. The workflow applies it to each response as it arrives, and a resumed run applies it
 * to the stored ones, so both reach the same decision.
 */
import type { BetaStopReason } from '@anthropic-ai/sdk/resources/beta';
import type { Policy } from '../job/job.js';
import type { Ending, TruncationReason } from '../job/result.js';
import type { RequestPurpose, LoopState, Turn } from './loop-state.js';

export type Decision = { ending: Ending } | { ending?: never; ask: RequestPurpose; calls: string[] };

const send = (ask: RequestPurpose, calls: string[] = []): Decision => ({ ask, calls });
const truncated = (reason: TruncationReason): Decision => ({ ending: { status: 'truncated', reason } });

export function decide(loop: LoopState, policy: Policy): Decision {
  const { last, streak, nudged, askedToFinish = false, pardoned } = loop;
  if (!last) return send('open');
  if (last.asksAgain) return send(last.ask);
  if (policy.endsAfterFetch && last.hasFetched && last.stopReason !== 'refusal')
    return { ending: { status: 'completed' } };

  /** Ends the run as truncated if it is `hopeless`, unless the user has resumed it since. Otherwise asks again. */
  const unless = (hopeless: boolean, reason: TruncationReason, ask: RequestPurpose): Decision =>
    hopeless && !pardoned ? truncated(reason) : send(ask);

  const answered = (): Decision => {
    if (last.shortfall === 'expectation') return unless(askedToFinish, 'expectation', 'finish');
    if (last.shortfall === 'parts') return send('finish');
    if (policy.output === 'last_call' && last.ask !== 'format') return send('format');
    return last.invalidOutput ? unless(true, 'schema', 'format') : { ending: { status: 'completed' } };
  };

  const stopReason = last.stopReason as BetaStopReason;
  switch (stopReason) {
    case 'end_turn':
      return last.blank ? unless(nudged, 'empty_response', 'nudge') : answered();
    case 'stop_sequence':
      return answered();
    case 'pause_turn':
    case 'compaction':
      return send('carry_on');
    case 'tool_use':
      return last.calls ? send('tool_results', last.calls) : truncated('unknown_stop_reason');
    case 'max_tokens':
    case 'server_timeout':
      if (cutsJson(last, policy)) return truncated('max_tokens');
      return unless(
        policy.onMaxTokens === 'stop' || streak >= (last.setback === 'cut_call' ? 3 : 2),
        'max_tokens',
        'go_on',
      );
    case 'refusal':
      return { ending: { status: 'refused' } };
    case 'model_context_window_exceeded':
      return truncated('context_window');
    case 'schema_enforcement_failed':
      return unless(streak >= 2, 'schema', last.ask);
    default:
      // A new value in the SDK fails the build here; one that the API adds later ends the run loudly.
      stopReason satisfies never;
      return truncated('unknown_stop_reason');
  }
}

/** Asked to go on, a model that is held to a schema would begin a second JSON value. */
function cutsJson(turn: Turn, policy: Policy): boolean {
  return turn.ask === 'format' || (policy.output === 'direct' && !turn.blank && !turn.resumable);
}
