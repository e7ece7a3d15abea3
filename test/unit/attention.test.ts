import { describe, expect, it } from 'vitest';
import { attentionLines, batchLine, jobTable } from '../../src/cli/views/batch.js';
import { needsAttention } from '../../src/render/attention.js';
import { withDisputes } from '../../src/render/changes.js';
import { jobCharts } from '../../src/render/html/charts.js';
import { totalsView } from '../../src/render/html/totals.js';
import { storedNotice } from '../../src/render/notices.js';
import { webhookRequest } from '../../src/render/webhook/receivers.js';
import { webhookMessage } from '../../src/render/webhook/message.js';
import {
  digestOf,
  CONTRADICTED,
  ordinaryJobs,
  reportJob,
  reportOf,
  troubledJobs,
} from '../fixtures/reports.js';

const UNPRICED = { kind: 'model_unpriced', model: 'x' };
const summariesOf = async (jobs) => (await digestOf(reportOf(jobs))).jobs;
const keysOf = async (jobs) =>
  needsAttention(await summariesOf(jobs))
    .flat()
    .map(({ key }) => key);
const warned = (key, note) => reportJob(key, { result: { notes: [note] } });

describe('what needs attention', () => {
  it('is nothing in an ordinary night, or one that is still running', async () => {
    expect(await keysOf([...ordinaryJobs(200), reportJob('live', { status: 'running' })])).toEqual([]);
  });

  it('lists each job once, the most urgent first, with its command', async () => {
    const digest = await digestOf(
      reportOf([
        ...troubledJobs(),
        ...ordinaryJobs(6),
        reportJob('7', { result: CONTRADICTED, job: { vars: { company: 'Acme' } } }),
      ]),
    );
    expect(
      (await attentionLines(digest, { nextCommand: 'longhaul resume night' })).map((line) => line.trim()),
    ).toEqual([
      'Needs attention:',
      '7 · Acme: 1 of 2 claims supported.',
      'contradicted: "the **second** needs an audit"',
      'the source: "No audit is needed for the second step."',
      'longhaul show night-7',
      'broken: Failed (authentication): The API key was refused.',
      'longhaul resume night',
      expect.stringMatching(/^runaway.*limit of continuations.*Took 12.*\$2.90/),
      'longhaul resume night-runaway',
      expect.stringContaining('declined: The model declined'),
      'longhaul show night-declined',
      'late, later: Never started.',
      'longhaul resume night',
      expect.stringContaining('gaps: 1 lookup failed (url_not_accessible)'),
      'longhaul show night-gaps',
    ]);
  });

  it.each([
    ['repaired', { verdict: 'supported', earlier: { value: 2, verdict: 'contradicted' } }],
    ['corrected', { verdict: null, corrected: { was: 2, at: '2026' } }],
  ])('is not a disputed claim whose cell was %s, and the headline says so', async (_, cell) => {
    const audit = { value: 1, evidence: [], asOf: '2026', ...cell };
    const row = (key, cells) => reportJob(key, { result: { ...CONTRADICTED, cells } });
    const supportOf = async (jobs) => (await digestOf(reportOf(jobs))).support;
    expect(await keysOf([row('a', { audit })])).toEqual([]);
    expect(await supportOf([row('a', { audit })])).toBe(
      '1 of 2 claims supported; 1 cell repaired or corrected, none still disputed',
    );
    const other = {
      value: 2,
      evidence: [{ url: null, title: '', quote: '' }],
      verdict: 'contradicted',
      asOf: '2026',
    };
    expect(await keysOf([row('a', { audit, other })])).toEqual(['a']);
    expect(await supportOf([row('a', { audit, other })])).toMatch(/, 1 still disputed$/);
  });

  it('counts warnings that put an answer or its cost in doubt, and not a fault that was overcome', async () => {
    const jobs = [
      warned('blank', { kind: 'answer_blank' }),
      warned('unpriced', UNPRICED),
      warned('retried', { kind: 'attempts_lost', attempts: 1, estimatedCostUsd: 0.1 }),
    ];
    expect(await keysOf(jobs)).toEqual(['blank', 'unpriced']);
  });

  it('gives the advice for a dead end, the problem of a damaged run, and names a write-up', async () => {
    const summaries = await summariesOf([
      reportJob('full', {
        status: 'truncated',
        reason: 'context_window',
        details: { advice: 'Use compaction.' },
      }),
      reportJob('torn', { status: 'failed', reason: 'damaged', job: { problem: 'Bad JSON', details: null } }),
      reportJob('limit', { status: 'aborted', reason: 'max_cost', result: { writeUp: true } }),
    ]);
    expect(summaries.map(({ why }) => why)).toEqual([
      expect.stringMatching(/was full\. Use compaction\.$/),
      'Its stored run cannot be read: Bad JSON.',
      expect.stringContaining('write-up'),
    ]);
  });

  it('finds several outliers that would hide each other in a mean', async () => {
    const costly = ['a', 'b', 'c'].map((key) => reportJob(key, { costUsd: 5 }));
    expect(await keysOf([...ordinaryJobs(7), ...costly])).toEqual(['a', 'b', 'c']);
  });

  it('compares the jobs that were bought with each other, however many were reused for nothing', async () => {
    const reused = Array.from({ length: 50 }, (_, n) =>
      reportJob(`old${n}`, { costUsd: 0, job: { reused: true } }),
    );
    const jobs = [...reused, ...ordinaryJobs(7), reportJob('costly', { costUsd: 5 })];
    expect(await keysOf(jobs)).toEqual(['costly']);
    expect(jobCharts(await summariesOf(jobs), () => undefined)[0].bars).toHaveLength(8);
  });

  it('takes no small difference for an outlier when all other jobs are alike', async () => {
    const alike = Array.from({ length: 9 }, (_, n) => reportJob(`${n}`, { continuations: 0, costUsd: 0.01 }));
    expect(await keysOf([...alike, reportJob('a', { continuations: 3, costUsd: 0.05 })])).toEqual([]);
  });
});

describe('a disputed value', () => {
  const evidence = [{ url: 'https://example.com/a', title: 'About', quote: 'We have 77 staff.' }];
  const staff = { value: 77, evidence, verdict: 'contradicted', passage: 'Since May, 50 remain.' };
  const changeTo = (text, column) => ({
    kind: 'changed',
    summary: 'It grew.',
    differences: [{ column, before: { text: '50', evidence: [] }, after: { text, evidence } }],
  });

  it('needs attention though no claim of the answer holds it', async () => {
    const [{ why, disputes }] = await summariesOf([reportJob('a', { result: { cells: { staff } } })]);
    expect([why, disputes]).toMatchObject([
      'The check disputes a cell.',
      [{ text: 'staff: 77', quote: staff.passage }],
    ]);
  });

  it('is no fact in what changed', () => {
    expect(withDisputes(changeTo('77', 'staff'), { cells: { staff }, claims: [] })).toMatchObject({
      summary: 'The new value of staff is contradicted by its source. It grew.',
      differences: [{ after: { text: '77 (contradicted)', evidence: [{ quote: staff.passage }] } }],
    });
    const checkedFirst = withDisputes(changeTo('77 (contradicted)', 'staff'), {
      cells: { staff },
      claims: [],
    });
    expect(checkedFirst.differences[0].after.text).toBe('77 (contradicted)');
    const { summary } = withDisputes(changeTo('So the **second** needs an audit.'), CONTRADICTED);
    expect(summary).toBe('The new statement is contradicted by its source. It grew.');
    const sound = changeTo('The rules apply in two steps.');
    expect(withDisputes(sound, CONTRADICTED)).toEqual(sound);
  });
});

describe("a batch's figures", () => {
  const lost = { attempts: 2, costUsd: 0.01, estimatedCostUsd: 0.5 };

  it('reach the webhook and the summary line, with estimates marked', async () => {
    const report = reportOf([reportJob('a', { result: CONTRADICTED, lost }), warned('b', UNPRICED)], {
      lost,
    });
    const message = webhookMessage(report, await digestOf(report));
    expect(webhookRequest('https://example.com/hook', message).body).toMatchObject({
      text: [
        'Longhaul batch night-5f2c91aa: 2 completed; 1 of 2 claims supported; 2 jobs need attention; $0.80 (estimated); 2 lost attempts, estimated at $0.50.',
        'Needs attention:',
        '• a: 1 of 2 claims supported. "the **second** needs an audit" The source: "No audit is needed for the second step."',
        '• b: There is no price for the model x, so it was charged at the most expensive known rates. See LONGHAUL_PRICES.',
        'Report: longhaul report night-5f2c91aa',
      ].join('\n'),
      lost,
      verdicts: { supported: 1, contradicted: 1 },
      attention: [
        { key: 'a', claims: [{ verdict: 'contradicted', quote: 'No audit is needed for the second step.' }] },
        { key: 'b' },
      ],
    });
    expect(batchLine(report, await digestOf(report))).toMatch(
      /cost_usd=0.8 is_cost_estimated=true lost_attempts=2 lost_estimated_usd=0.5$/,
    );
  });

  it.each([
    [0.5, 'An estimated $0.39 over the budget of $0.50'],
    [1, 'An estimated $0.11 left of the budget of $1.00, too little to go on'],
  ])('never call a budget of %d that ran out unspent', async (budgetUsd, note) => {
    const notes = [{ kind: 'budget_ran_out' }];
    const report = reportOf([reportJob('a', { lost })], { budgetUsd, notes, lost });
    expect(totalsView(report, await digestOf(report)).cost.notes).toContain(note);
  });

  it('count the checks that this batch paid for, of its own jobs and of reused ones', async () => {
    const checked = (key, costUsd, paidBy, reused) =>
      reportJob(key, {
        result: CONTRADICTED,
        job: { reused },
        details: { sideRuns: [{ task: 'check', costUsd, paidBy }] },
      });
    const report = reportOf([
      checked('own', 0.01),
      checked('checked later', 0.02, 'later'),
      checked('reused with its check', 0.04, undefined, true),
      checked('reused, and checked now', 0.08, 'night-5f2c91aa', true),
    ]);
    expect((await digestOf(report)).check.costUsd).toBe(0.09);
  });

  it('have the same decimals down a column, and say what was reused', () => {
    const jobs = [reportJob('a', { costUsd: 0.004 }), reportJob('b', { job: { reused: true } })];
    expect(jobTable({ jobs })).toMatch(/\$0\.0040 .*\n.*\$0\.4000 \(reused\)/);
  });

  it('list as highest only jobs above the median', async () => {
    const jobs = Array.from({ length: 30 }, (_, n) => reportJob(`j${n}`, { continuations: n === 3 ? 2 : 0 }));
    const charts = jobCharts(await summariesOf(jobs), () => undefined);
    expect(charts.map(({ bars }) => bars.map(({ label }) => label))).toEqual([[], ['j3']]);
  });
});

it('ends the line with the command that resumes a stored result', () => {
  expect(storedNotice('run', 'a', { kind: 'needs_resume' })).toMatch(/--again\. .*: longhaul resume a$/);
});
