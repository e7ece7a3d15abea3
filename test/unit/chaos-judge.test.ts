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
  const requests = [served('a', 10), served('b', 110)];
  const look = soundLook();
  const facts = { batches: [batch], runs: batch.runs, results: [batch.result], requests, looks: [look] };
  return { ...facts, halves: [], unexpected: [], batch, attempts, look };
}

/** A row with one corrected cell and one researched one, in a folder where one of the user's two files was in the way. */
function soundLook() {
  const cells = () => ({ staff: { value: 9, was: 1 }, offices: { value: 2, day: 0 } });
  return {
    when: 'in the end',
    at: 300,
    said: { status: { ls: 'completed', show: 'completed' }, cost: { show: '0.1', spend: '0.1' } },
    jobs: [{ key: KEY, status: 'completed' }],
    cells: { show: cells(), 'results.csv': { staff: { value: 9 }, offices: { value: 2 } } },
    expected: { statuses: ['completed'], unfinished: [], cells: cells() },
    usersFiles: [
      { name: 'notes.txt', hash: 'notes', isInTheWay: false },
      { name: 'results.csv', hash: 'edited', isInTheWay: true },
    ],
    hashes: { 'notes.txt': 'notes', 'results.csv': 'new', 'earlier/results.csv': 'edited' },
    cap: { capUsd: 0.15, spentUsd: 0.2, reservedUsd: 0 },
    countedUsd: 0.2,
  };
}

function brokenBy(spoil) {
  const night = soundNight();
  spoil(night);
  return [...new Set(judge(night, endingsOf(soundNight().batch)).map(([promise]) => promise))];
}

describe('the judge of a night', () => {
  it('accepts a lost response that is counted', () => expect(brokenBy(() => undefined)).toEqual([]));

  it('accepts at no cost only the lost response of a run that had nothing to estimate it by', () => {
    const inAnotherRun = (attempt) => (night) => {
      night.attempts.shift();
      night.batch.runs.push({ id: 'left', prompt: KEY, attempts: [attempt] });
      night.batch.result.lost.estimatedCostUsd = 0;
    };
    expect(brokenBy(inAnotherRun({ ...lost(0), lacksEstimate: true }))).toEqual([]);
    expect(brokenBy(inAnotherRun(lost(0)))).toEqual(['ledger']);
  });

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
    [
      'a request that two Message Batches served',
      (night) => {
        for (const request of night.requests) request.via = 'batch';
        night.batch.result.costUsd = 0.05;
      },
      'bought again',
    ],
    ['research that the model has as not due', ({ unexpected }) => unexpected.push('young'), 'bought again'],
    ['a row that was left undone', ({ look }) => (look.jobs[0].status = 'interrupted'), 'ending'],
    ['a row that is still due', ({ look }) => look.expected.unfinished.push(KEY), 'ending'],
    ['a cell of another night', ({ look }) => (look.cells.show.offices.day = -1), 'ending'],
    [
      'a correction that is gone',
      ({ look }) => (look.cells.show.staff = { value: 1, day: 0 }),
      'corrections',
    ],
    [
      'a sheet that lacks a correction',
      ({ look }) => (look.cells['results.csv'].staff.value = 1),
      'corrections',
    ],
    [
      'an edited sheet that was replaced',
      ({ look }) => delete look.hashes['earlier/results.csv'],
      "user's files",
    ],
    [
      'a file that was moved although it was not in the way',
      ({ look }) => Object.assign(look.hashes, { 'notes.txt': undefined, 'earlier/notes.txt': 'notes' }),
      "user's files",
    ],
    ['two statuses of one job', ({ look }) => (look.said.status.ls = 'interrupted'), 'readers'],
    ['two totals', ({ look }) => (look.said.cost.spend = '0.2'), 'readers'],
    ['a cap that has missed a lost attempt', ({ look }) => (look.cap.spentUsd = 0.1), 'ledger'],
    ['a cap that has counted a response twice', ({ look }) => (look.cap.spentUsd = 0.3), 'ledger'],
    ['money that stays reserved', ({ look }) => (look.cap.reservedUsd = 1), 'ledger'],
    ['a bill that passes the cap by two requests', ({ look }) => (look.cap.capUsd = 0.05), 'budget'],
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
