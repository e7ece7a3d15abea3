import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isRpcError } from '../../src/core/errors.js';
import { countedMicros } from '../../src/core/conversation/lost-attempts.js';
import { nextStepOfRun } from '../../src/core/job/next-step.js';
import { resultRecord } from '../../src/core/job/summary.js';
import { obstacleTo } from '../../src/core/job/work-left.js';
import { fold, LIMITS, recordsOf } from '../fixtures/logs.js';

const paused = fc.record({ stop: fc.constant('pause_turn'), micros: fc.nat(3_000_000) });
const steps = fc.array(fc.oneof(paused, fc.record({ outcome: fc.constantFrom('lost', 'rejected') })));

describe('the fold of a log', () => {
  it('counts every segment, each lost attempt at the most expensive one, and no rejection', () => {
    const holds = fc.property(steps, (played) => {
      const costs = played.flatMap(({ micros }) => micros ?? []);
      const lost = played.filter(({ outcome }) => outcome === 'lost').length;
      const totals = fold(recordsOf(played)).totals();
      expect([totals.segments, totals.lost.attempts]).toEqual([costs.length, lost]);
      expect(countedMicros(totals)).toBe(costs.reduce((a, b) => a + b, 0) + lost * Math.max(0, ...costs));
    });
    fc.assert(holds, { seed: 1 });
  });

  it('takes an attempt that never ended for lost', () => {
    expect(fold(recordsOf([{ stop: 'end_turn' }]).slice(0, -1)).totals().lost.attempts).toBe(1);
  });

  it('does not count a wait for approval as time at work, when the run is then cancelled', () => {
    const waiting = fold(recordsOf([{ stop: 'tool_use' }]), { status: 'needs_approval' });
    expect(resultRecord(waiting, { status: 'cancelled' }).outcome.elapsedMs).toBe(waiting.elapsedMs);
  });

  it('lets a stored answer or refusal beat whatever else stopped the run', () => {
    const statusAfter = (stop) => fold(recordsOf([{ stop }]), { status: 'cancelled' }).result.outcome.status;
    expect(['end_turn', 'refusal', 'pause_turn'].map(statusAfter)).toEqual([
      'completed',
      'refused',
      'cancelled',
    ]);
  });
});

describe('work left', () => {
  it.each([
    ['end_turn', { status: 'completed' }, 'completed', 'completed'],
    ['refusal', { status: 'refused' }, 'refused', 'refused'],
    ['pause_turn', undefined, undefined, undefined],
    ['pause_turn', { status: 'failed', reason: 'billing', error: '' }, undefined, undefined],
    ['pause_turn', { status: 'aborted', reason: 'wall_budget' }, undefined, undefined],
    ['pause_turn', { status: 'cancelled' }, 'needs_resume', undefined],
    ['tool_use', { status: 'needs_approval' }, 'needs_approval', 'needs_approval'],
    ['max_tokens', { status: 'truncated', reason: 'max_tokens' }, 'needs_resume', undefined],
    [
      'model_context_window_exceeded',
      { status: 'truncated', reason: 'context_window' },
      'dead_end',
      'dead_end',
    ],
  ])('after %s and %j', (stop, ending, repeated, resumed) => {
    const run = fold(recordsOf([{ stop }]), ending);
    expect([false, true].map((asked) => obstacleTo(run, { limits: LIMITS, tasks: [] }, asked)?.kind)).toEqual(
      [repeated, resumed],
    );
  });

  it('is always there under the limits that are offered', () => {
    const limits = fc.record({
      maxContinuations: fc.nat(3),
      maxCostUsd: fc.constantFrom(0.000001, 0.5, 5),
      maxTotalTokens: fc.constantFrom(null, 1, 1e6),
    });
    const ending = fc.constantFrom(
      { status: 'cancelled' },
      ...['wall_budget', 'max_cost'].map((reason) => ({ status: 'aborted', reason })),
    );
    const holds = fc.property(steps, limits, ending, (played, given, ended) => {
      const run = fold(recordsOf(played, { limits: given }), ended);
      const offered = nextStepOfRun(run, ended.status).limits;
      expect(
        obstacleTo(run, { limits: { ...run.execution.limits, ...offered }, tasks: [] }, true),
      ).toBeUndefined();
    });
    fc.assert(holds, { seed: 1 });
  });
});

it('blames Temporal only for the errors of calls to it', () => {
  const unavailable = Object.assign(new Error('14 UNAVAILABLE'), { code: 14, details: 'No connection' });
  const errors = [
    unavailable,
    new Error('Failed to describe', { cause: unavailable }),
    new TypeError('x is not a function'),
  ];
  expect(errors.map(isRpcError)).toEqual([true, true, false]);
});
