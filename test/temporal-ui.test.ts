import { execFileSync } from 'node:child_process';
import { describe, expect, inject, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { localWorker } from '../src/worker.js';
import { chromiumPath, openBrowser } from './support/browser.js';
import { eventually } from './support/cli.js';
import { historiesOf, library, readable, temporal } from './support/library.js';
import { answer, call, costing, gate, uniqueId } from './support/world.js';

if (!chromiumPath) console.warn('Skipping the test of the Temporal UI: Chromium is not on the PATH.');

const lookUp = { name: 'look_up_supplier', input_schema: { type: 'object' }, run: () => 'found' };
const { run, start, play, env } = await library({ tools: [lookUp] });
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
    expect(results[1]).toMatchObject({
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
    await eventually(async () => {
      const ids = [];
      for await (const { workflowId } of temporal.workflow.list({ query })) ids.push(workflowId);
      expect(ids).toEqual([result.id]);
    });
  });

  it('are done without on a server that does not have them', async () => {
    const namespace = uniqueId('plain');
    execFileSync(inject('temporalCli'), [
      'operator',
      'namespace',
      'create',
      '--namespace',
      namespace,
      '--address',
      env.TEMPORAL_ADDRESS,
    ]);
    const longhaul = await connect({ env: { ...env, TEMPORAL_NAMESPACE: namespace }, worker: localWorker() });
    onTestFinished(() => longhaul.close());
    // A new namespace takes a moment to reach every part of the server.
    const handle = await eventually(() =>
      longhaul.start({ prompt: play([searching('q'), answer()]).prompt }),
    );
    expect([(await handle.result()).status, handle.url]).toEqual([
      'completed',
      expect.stringContaining(namespace),
    ]);
  });
});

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
    const browser = await openBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 1280, height: 1130 } });
    const { runId } = await temporal.workflow.getHandle(handle.id).describe();
    const shows = async (tab, ...texts) => {
      await page.goto(`${handle.url}/${runId}/${tab}`);
      await eventually(async () => {
        const frames = await Promise.all(page.frames().map((frame) => frame.locator('body').textContent()));
        for (const text of texts) expect(frames.join('\n')).toContain(text);
      });
    };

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
      'Store the result: completed',
    );
    if (process.env.UI_SCREENSHOT) await page.screenshot({ path: process.env.UI_SCREENSHOT, fullPage: true });
  });
});
