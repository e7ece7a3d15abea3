import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@temporalio/client';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SEARCH_ATTRIBUTES } from '../src/core/search-attributes.js';
import { connect } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { createWorker, localWorker } from '../src/worker.js';
import { chromiumPath, openBrowser } from './support/browser.js';
import { checkedScript, CLAIM } from './support/checked-job.js';
import { json, verdictsFor } from './support/checks.js';
import { eventually, spawnCli } from './support/cli.js';
import { kindOf } from './support/deep.js';
import { historiesOf, library, readable, temporal } from './support/library.js';
import { createNamespace } from './support/namespace.js';
import { answer, call, costing, gate, tempFolder, uniqueId } from './support/world.js';

if (!chromiumPath) console.warn('Skipping the test of the Temporal UI: Chromium is not on the PATH.');

const lookUp = { name: 'look_up_supplier', input_schema: { type: 'object' }, run: () => 'found' };
const { run, start, play, env } = await library({ tools: [lookUp] });
let isBroken = true;
const night = await library({
  simulator: {
    script: (request) => (isBroken && /flaky/.test(request.prompt) ? { error: 400 } : checkedScript(request)),
  },
});
const branchHeld = gate();
function surveyScript(request) {
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: ['Who makes *cells*?'] });
  if (kind === 'gaps') return json({ questions: [] });
  if (kind === 'verdicts') return verdictsFor(request, { [CLAIM]: ['contradicted', CLAIM] });
  return { ...checkedScript(request), midStream: /Who makes/.test(kind) ? branchHeld.midStream : undefined };
}
const survey = await library({ simulator: { script: surveyScript } });

async function idsWhere(query, client = temporal) {
  const ids = [];
  for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
  return ids.sort();
}

const searching = (query, more) => ({
  content: [blocks.text('I will check the official journal.'), blocks.search(query)],
  stop: 'pause_turn',
  ...more,
});

describe('the history of a run', () => {
  it('has the stop reason, usage, queries, request id and a preview of each segment', async () => {
    const { result, requests } = await run([searching('battery passport'), answer()]);
    const [{ events }] = await historiesOf(result.id);
    const results = events
      .flatMap((event) => event.activityTaskCompletedEventAttributes?.result.payloads ?? [])
      .map(({ data }) => JSON.parse(data));
    expect(results[0]).toMatchObject({
      turn: { stopReason: 'pause_turn', usage: requests()[0].usage },
      queries: ['search: battery passport'],
      requestId: requests()[0].requestId,
      preview: 'I will check the official journal.',
    });
  });

  it('has none of its text when previews are off', async () => {
    const textsIn = async (preview) => {
      const { result } = await run([searching('battery passport'), answer()], { preview });
      return [
        ...new Set(
          (result.id + readable(await historiesOf(result.id))).match(
            /research.this|passport|official journal|The answer/gi,
          ),
        ),
      ];
    };
    expect([(await textsIn(true)).length, await textsIn(false)]).toEqual([5, []]);
  });
});

describe('search attributes', () => {
  it('find a run by status, stop reason and cost', async () => {
    const { result } = await run([searching('q', costing(7.25))]);
    const query =
      "LonghaulStatus = 'aborted' AND LonghaulStopReason = 'pause_turn' AND LonghaulCostUsd > 7.2 AND LonghaulCostUsd < 7.3";
    await eventually(async () => expect(await idsWhere(query)).toEqual([result.id]));
  });

  it('find the runs that need attention, and those with a contradicted claim', async () => {
    const tag = uniqueId('look');
    const [wrong, refused, fine] = await Promise.all([
      survey.longhaul.run({ prompt: 'Acme', check: true, tag }),
      survey.longhaul.run({ prompt: 'Acme will refuse', tag }),
      survey.longhaul.run({ prompt: 'Acme, unchecked', tag }),
    ]);
    const found = (query) => idsWhere(`LonghaulTag = '${tag}' AND ${query}`);
    await eventually(async () => {
      expect(await found("LonghaulStatus = 'completed'")).toContain(fine.id);
      expect(await found('LonghaulAttention IS NOT NULL')).toEqual([wrong.id, refused.id].sort());
      expect(await found("LonghaulAttention = 'contradicted'")).toEqual([wrong.id]);
    });
  });

  it.for([
    ['none of them', []],
    ['only those of 0.1.0', ['LonghaulStatus', 'LonghaulStopReason', 'LonghaulCostUsd']],
  ])('are done without on a server that has %s', async ([, names]) => {
    const namespace = uniqueId('plain');
    const operator = createNamespace(namespace, env.TEMPORAL_ADDRESS);
    const client = new Client({ connection: temporal.connection, namespace });
    // A new namespace, and a new attribute, take a moment to reach every part of the server.
    for (const name of names) {
      await eventually(() =>
        operator('search-attribute', 'create', '--name', name, '--type', SEARCH_ATTRIBUTES[name]),
      );
      await eventually(() => client.workflow.count(`${name} IS NULL`));
    }
    const longhaul = await connect({ env: { ...env, TEMPORAL_NAMESPACE: namespace }, worker: localWorker() });
    onTestFinished(() => longhaul.close());
    const { prompt } = play([searching('q'), answer('', { stop: 'refusal' })]);
    const handle = await eventually(() => longhaul.start({ prompt, tag: 'legal' }));
    expect([(await handle.result()).status, handle.url]).toEqual([
      'refused',
      expect.stringContaining(namespace),
    ]);
    expect(await client.workflow.getHandle(handle.id).result()).toMatchObject({ status: 'refused' });
    if (names.length > 0)
      await eventually(async () =>
        expect(await idsWhere("LonghaulStatus = 'refused'", client)).toEqual([handle.id]),
      );
  });
});

describe('the history of a batch', () => {
  it('has no prompt or variable of a job whose previews are off', async () => {
    const job = (name, preview) => ({ prompt: 'Look into {{name}}', vars: { name }, preview });
    const { id } = await (await night.longhaul.batch([job('Shown'), job('Hidden', false)])).result();
    expect(new Set(readable(await historiesOf(id)).match(/Shown|Hidden/g))).toEqual(new Set(['Shown']));
  });
});

async function openPage() {
  const browser = await openBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1280, height: 1130 } });
  const shows = async (url, ...texts) => {
    await page.goto(url);
    await eventually(async () => {
      const frames = await Promise.all(page.frames().map((frame) => frame.locator('body').textContent()));
      for (const text of texts) expect(frames.join('\n')).toContain(text);
    });
    if (process.env.SHOTS) await page.screenshot({ path: `${process.env.SHOTS}/${Date.now()}.png` });
  };
  const showsTab = async (id, tab, ...texts) => {
    const { runId } = await temporal.workflow.getHandle(id).describe();
    await shows(`${env.LONGHAUL_UI_URL}/namespaces/default/workflows/${id}/${runId}/${tab}`, ...texts);
  };
  return { page, shows, showsTab };
}

describe.skipIf(!chromiumPath)('the Temporal UI', () => {
  it('lets a stranger follow a run', async () => {
    const held = gate();
    const slow = (usd) => ({
      delayMs: 200,
      usage: {
        inputTokens: Math.round(usd * 400_000),
        outputTokens: Math.round(usd * 20_000),
        webSearchRequests: 0,
      },
    });
    const script = [
      searching('EU battery regulation 2026', slow(0.21)),
      { ...call('look_up_supplier'), ...slow(0.08) },
      answer('The rules changed in ', { cut: true, ...slow(0.12) }),
      answer('May.', { midStream: held.midStream, ...slow(0.03) }),
    ];
    const { handle } = await start(script, {}, { id: uniqueId('eu-battery-rules') });
    const { page, showsTab } = await openPage();
    const shows = (...args) => showsTab(handle.id, ...args);

    await held.reached;
    await shows('user-metadata', 'Research this', 'running', 'segment 3 of at most 51', '$0.41 of $5.00');
    held.open();
    await handle.result();
    await shows(
      'timeline',
      'Segment 1: start',
      'Segment 2: continue after a pause',
      'Tool: look_up_supplier',
      'Segment 4: continue after a cut',
      'finishRun',
    );
    if (process.env.UI_SCREENSHOT) await page.screenshot({ path: process.env.UI_SCREENSHOT, fullPage: true });
  });

  it('explains a batch after its worker has gone, and lists only what needs attention now', async () => {
    const jobs = ['Acme *&* Sons', 'refuse', 'flaky', 'fail'].map((name) => ({
      prompt: 'What is new at {{name}}?',
      vars: { name },
      check: true,
    }));
    const longhaul = await night.open();
    const batch = await longhaul.batch(jobs);
    await batch.result();
    isBroken = false;
    await batch.resume();
    const ids = (await batch.result()).jobs.map(({ id }) => id);
    const report = await batch.report(tempFolder());
    const side = (await longhaul.list({ all: true })).find(({ parent }) => parent === ids[0]);
    await longhaul.close();

    const { page, shows, showsTab } = await openPage();
    await showsTab(
      ids[0],
      'user-metadata',
      'Job 1: Acme *&* Sons',
      'Question: What is new at Acme *&* Sons?',
    );
    await showsTab(ids[0], 'memo', 'completed · segment 1 of at most 51 · $1.05');
    await showsTab(side.id, 'user-metadata', 'Check 1 claim');

    await page.goto(pathToFileURL(report).href);
    const link = await page.getByRole('link', { name: 'These runs in Temporal' }).getAttribute('href');
    expect((await spawnCli(['show', batch.id], { env: night.env }).done).stdout).toContain(link);
    await shows(link, ids[1], ids[3]);
    const rows = await page.locator('tbody tr', { hasText: batch.id }).allTextContents();
    expect(rows).toEqual([expect.stringContaining(ids[3]), expect.stringContaining(ids[1])]);
  });

  it("shows a plan that waits for review, a branch's question, and what each run waits for", async () => {
    const handle = await survey.longhaul.start({ prompt: 'Survey the market', deep: { reviewPlan: true } });
    await handle.result();
    const { showsTab } = await openPage();
    await showsTab(handle.id, 'memo', 'Plan, waiting for review', 'Question 1 · Who makes *cells*?');

    await handle.approve();
    await branchHeld.reached;
    const [branch] = (await handle.details()).branches;
    await showsTab(branch.id, 'user-metadata', 'Question: Who makes *cells*?');
    await showsTab(branch.id, 'call-stack', 'the activity callModel (Segment 1: start)', 'a timer of');
    await showsTab(handle.id, 'call-stack', `the run ${branch.id}`);
    expect(await temporal.workflow.getHandle(handle.id).query('__stack_trace')).not.toContain('the activity');
    branchHeld.open();
    await handle.result();
  });

  it("draws a deep run's plan as a tree, in which a question stays text", async () => {
    const taskQueue = uniqueId('plan');
    const workflowsPath = resolve('test/fixtures/plan-workflows.js');
    const worker = await createWorker({ env, taskQueue, temporal: { workflowsPath } });
    void worker.run();
    onTestFinished(() => worker.stop());
    const question = 'Who [makes](https://example.com) them?\n# For $5 or $6?';
    const branches = [
      { question, status: 'completed', costUsd: 0.5, round: 0 },
      { question: '', status: 'running', costUsd: 0.25, round: 1 },
    ];
    await temporal.workflow.execute('plan', { taskQueue, workflowId: taskQueue, args: [branches] });

    const { page, showsTab } = await openPage();
    await showsTab(taskQueue, 'user-metadata', '1 of 2 branches completed · $0.75 of $5.00', 'Gaps, round 1');
    for (const frame of page.frames()) expect(await frame.locator('a[href*="example.com"]').count()).toBe(0);
    const nested = await Promise.all(
      page.frames().map((frame) => frame.locator('li').filter({ hasText: 'Branch' }).allTextContents()),
    );
    expect(nested.flat()).toEqual([
      'Branch 1 · completed · $0.50 · Who [makes](https://example.com) them? # For $5 or $6?',
      'Branch 2 · running · $0.25',
    ]);
  });
});
