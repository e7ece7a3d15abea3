import { describe, expect, it } from 'vitest';
import { endingsOf, isDocumentedStop, isHalfWritten, judge } from '../chaos/nights/judge.js';

const KEY = 'job-n-1-story';
const served = (id, sentAt, prompt = KEY) => ({
  ...{ prompt, turn: 0, sentAt, outcome: 'served', usage: {}, model: 'claude-sonnet-5-6', via: 'stream' },
  ...{ requestId: id, messageId: id },
});
const lost = (began) => ({ turn: 0, outcome: 'lost', began });

/** One job, whose response was lost with its worker at 10, asked for again at 100 and stored at 200. */
function soundNight() {
  const attempts = [lost(0), { turn: 0, outcome: 'stored', began: 100, ended: 200, messageId: 'b' }];
  const batch = {
    keys: [KEY],
    runs: [{ id: 'run', prompt: KEY, attempts }],
    result: { jobs: [{ status: 'completed' }], costUsd: 0.1, lost: { costUsd: 0, estimatedCostUsd: 0.1 } },
    files: {
      'report.html': '</html>',
      'results.jsonl': JSON.stringify({ key: KEY, status: 'completed', answer: 'Yes.' }),
      [`${KEY}.md`]: 'Yes.\n',
    },
  };
  return { batches: [batch], halves: [], requests: [served('a', 10), served('b', 110)], batch, attempts };
}

function brokenBy(spoil) {
  const night = soundNight();
  spoil(night);
  return [...new Set(judge(night, endingsOf(soundNight().batch)).map(([promise]) => promise))];
}

describe('the judge of a night', () => {
  it('accepts a lost response that is counted', () => expect(brokenBy(() => undefined)).toEqual([]));

  it.each([
    ['a job that failed', ({ batch }) => (batch.result.jobs[0].status = 'failed'), 'ending'],
    [
      'another answer',
      ({ batch: { files } }) => (files['results.jsonl'] = files['results.jsonl'].replace('Yes', 'No')),
      'ending',
    ],
    [
      'a request after the commit, although it is in the ledger',
      ({ requests, attempts }) => ((requests[0].sentAt = 310), (attempts[0].began = 300)),
      'bought again',
    ],
    [
      'a second run that stored the same response',
      ({ batch, attempts }) => batch.runs.push({ id: 'twin', prompt: KEY, attempts: [attempts[1]] }),
      'bought again',
    ],
    [
      'a lost attempt that passes for unbilled',
      ({ attempts }) => (attempts[0].outcome = 'rejected'),
      'ledger',
    ],
    ['a lost attempt at no cost', ({ batch }) => (batch.result.lost.estimatedCostUsd = 0), 'ledger'],
    ['a response that is charged twice', ({ batch }) => (batch.result.costUsd = 0.2), 'ledger'],
    [
      'a bill over the budget',
      ({ batch }) => Object.assign(batch, { budgetUsd: 0.05, concurrency: 1 }),
      'budget',
    ],
    ['half an answer', ({ batch }) => (batch.files[`${KEY}.md`] = 'Ye'), 'files'],
    ['a missing report', ({ batch }) => delete batch.files['report.html'], 'files'],
    ['a file that was half written for a while', ({ halves }) => halves.push('report.html'), 'files'],
  ])('rejects %s', (_, spoil, promise) => expect(brokenBy(spoil)).toEqual([promise]));

  it('knows half a file', () => {
    const halves = { 'report.html': '<html>', 'results.jsonl': '{"key":1}\n{"ke', 'a.md': '' };
    for (const [name, text] of Object.entries(halves)) expect(isHalfWritten(name, text, 2), name).toBe(true);
  });

  it('excuses a run that gave up only if its ledger bears that out', () => {
    const after = (count) => ({
      status: 'failed',
      reason: 'lost_attempts',
      attempts: Array(count).fill(lost(0)),
    });
    expect([4, 5].map(after).map(isDocumentedStop)).toEqual([false, true]);
  });

  it('counts an attempt that was still open when the run gave up', () => {
    const rejectedAt = (ended) => ({
      ...{ status: 'failed', reason: 'lost_attempts', ended: 100 },
      attempts: [...Array(4).fill(lost(0)), { turn: 0, outcome: 'rejected', began: 50, ended }],
    });
    expect([90, 110].map(rejectedAt).map(isDocumentedStop)).toEqual([false, true]);
  });

  it('counts an attempt whose worker was replaced, and woke just before the result was stored', () => {
    const lasting = (ms) => ({
      ...{ status: 'failed', reason: 'lost_attempts', ended: 5000 },
      attempts: [...Array(4).fill(lost(0)), { turn: 0, outcome: 'rejected', began: 4900 - ms, ended: 4900 }],
    });
    expect([1900, 3000].map(lasting).map(isDocumentedStop)).toEqual([false, true]);
  });
});
