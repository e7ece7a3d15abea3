import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { decide } from '../../src/core/conversation/decide.js';
import { addTurn, EMPTY_LOOP } from '../../src/core/conversation/loop-state.js';
import { NO_USAGE } from '../../src/core/usage.js';
import { POLICY } from '../fixtures/logs.js';

const loopAfter = (turns) =>
  turns.map((turn) => ({ ask: 'open', usage: NO_USAGE, micros: 0, ...turn })).reduce(addTurn, EMPTY_LOOP);
const inShort = ({ ending, ask }) => ending?.reason ?? ending?.status ?? `ask ${ask}`;
const cut = (setback) => ({ stopReason: 'max_tokens', setback });

describe('the stop-reason table', () => {
  it.each([
    [[], 'ask open'],
    [[{ stopReason: 'end_turn' }], 'completed'],
    [[{ stopReason: 'end_turn' }], 'ask format', { output: 'last_call' }],
    [[{ stopReason: 'end_turn', ask: 'format', invalidOutput: true }], 'schema', { output: 'last_call' }],
    [[{ stopReason: 'end_turn', blank: true }], 'ask nudge'],
    [[{ stopReason: 'end_turn', blank: true, ask: 'nudge' }], 'empty_response'],
    [[{ stopReason: 'stop_sequence' }], 'completed'],
    [[{ stopReason: 'pause_turn' }], 'ask carry_on'],
    [[{ stopReason: 'compaction' }], 'ask carry_on'],
    [[{ stopReason: 'tool_use', calls: ['a'] }], 'ask tool_results'],
    [[{ stopReason: 'tool_use' }], 'unknown_stop_reason'],
    [[cut()], 'ask go_on'],
    [[cut()], 'max_tokens', { onMaxTokens: 'stop' }],
    [[cut()], 'max_tokens', { output: 'direct' }],
    [[cut('empty_cut'), cut('empty_cut')], 'max_tokens'],
    [[cut('cut_call'), cut('cut_call')], 'ask go_on'],
    [[cut('cut_call'), cut('cut_call'), cut('cut_call')], 'max_tokens'],
    [[{ stopReason: 'refusal' }], 'refused'],
    [[{ stopReason: 'model_context_window_exceeded' }], 'context_window'],
    [[{ stopReason: 'brand_new' }], 'unknown_stop_reason'],
    [[{ stopReason: 'pause_turn' }, { stopReason: 'end_turn', ask: 'wrap_up' }], 'ask carry_on'],
  ])('takes %j to %s', (turns, expected, policy) => {
    expect(inShort(decide(loopAfter(turns), { ...POLICY, ...policy }))).toBe(expected);
  });

  it('completes only after a natural end, and never asks again after a refusal', () => {
    const stopReason = fc.oneof(
      fc.constantFrom('end_turn', 'stop_sequence', 'refusal', 'max_tokens', 'pause_turn', 'tool_use'),
      fc.string(),
    );
    const turns = fc.array(fc.record({ stopReason, blank: fc.constantFrom(undefined, true) }), {
      minLength: 1,
    });
    const holds = fc.property(turns, fc.boolean(), (played, pardoned) => {
      const decision = inShort(decide({ ...loopAfter(played), pardoned }, POLICY));
      const last = played.at(-1).stopReason;
      expect(decision === 'refused').toBe(last === 'refusal');
      if (decision === 'completed') expect(['end_turn', 'stop_sequence']).toContain(last);
    });
    fc.assert(holds, { seed: 1 });
  });
});
