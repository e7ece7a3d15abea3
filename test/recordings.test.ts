import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it } from 'vitest';
import { contextAfter } from '../src/claude/context-size.js';
import { accumulate } from '../src/testing/events.js';
import { addUsage, NO_USAGE } from '../src/core/usage.js';
import { blocks, startSimulator } from '../src/testing/index.js';
import { claimsIn, shapeOf, urlToRead, verdictsFor } from './support/checks.js';
import { library } from './support/library.js';
import { API_KEY } from './support/world.js';

const FOLDER = resolve('../shared/recordings');
const names = existsSync(FOLDER) ? readdirSync(FOLDER).filter((name) => name.endsWith('.json')) : [];
if (names.length === 0)
  console.warn(`Skipping the recordings of real API traffic: there are none in ${FOLDER}.`);

const { run, longhaul, play, open } = await library();
const read = (name) => JSON.parse(readFileSync(resolve(FOLDER, name), 'utf8'));
const stepOf = ({ status, events, message }) => ({ status, events, message });

/** The recordings whose last run does not complete. Those that end on a call or a cut have no next exchange. */
const ENDINGS = {
  'empty-end-turn-after-tool-result.json': 'aborted',
  'error-400-orphan-tool-result.json': 'failed',
  'error-400-prompt-too-long.json': 'failed',
  'max-tokens-text-stream.json': 'aborted',
  'max-tokens-truncated-tool-use-stream.json': 'aborted',
  'refusal-empty-content.json': 'refused',
};

describe.skipIf(names.length === 0)('real API traffic', () => {
  it.each(names)('%s replays with exactly its usage and stop reasons', async (name) => {
    const {
      exchanges,
      expect: { stopReasons, ...usage },
    } = read(name);
    const left = [...exchanges];
    const runs = [];
    while (left.length > 0) {
      const { prompt } = play(() => stepOf(left.shift()));
      const endsInError = left.at(-1).status !== 200;
      const limits = { maxContinuations: left.length - (endsInError ? 0 : 1), maxCostUsd: 100 };
      const handle = await longhaul.start({ prompt, limits });
      await handle.result();
      runs.push(await handle.details());
    }
    expect(runs.flatMap(({ segments }) => segments.map(({ stopReason }) => stopReason))).toEqual(stopReasons);
    expect(runs.map(({ result }) => result.usage).reduce(addUsage, NO_USAGE)).toEqual(usage);
    expect(runs.at(-1).status).toBe(ENDINGS[name] ?? 'completed');
  });

  it("sizes the real pause's context within 15% of what the next request read", () => {
    const [paused, next] = read('pause-turn-web-search-stream.json').exchanges;
    const ratio = contextAfter([accumulate(paused.events)]) / next.events[0].message.usage.input_tokens;
    expect(Math.abs(ratio - 1)).toBeLessThan(0.15);
  });

  it('continues the real pause with its content untouched', async () => {
    const steps = read('pause-turn-web-search-stream.json').exchanges.map(stepOf);
    const api = await startSimulator({ script: steps });
    const sdk = new Anthropic({ apiKey: API_KEY, baseURL: api.url });
    const paused = await sdk.beta.messages
      .stream({ model: 'claude-sonnet-5-6', max_tokens: 100, messages: [{ role: 'user', content: 'Hi' }] })
      .finalMessage();
    await api.close();

    const { result, bodies } = await run(steps, { limits: { maxCostUsd: 100 } });
    expect(bodies[1].messages).toHaveLength(2);
    expect(JSON.stringify(bodies[1].messages[1])).toBe(
      JSON.stringify({ role: 'assistant', content: paused.content }),
    );
    expect(result.status).toBe('completed');
    expect(result.sources.length).toBeGreaterThan(0);
  });
});

describe.skipIf(names.length === 0)('a check of the recorded web searches', () => {
  const SEARCHES = [
    'pause-turn-web-search-stream',
    'web-search-citations-cached-stream',
    'web-search-thinking-stream',
    'deferred-web-search-accepted',
  ];

  /** The recordings hold no page, so each is made up, at a given size. The research is priced as the default model's. */
  async function costsAt(pageTokens, name) {
    const steps = JSON.parse(
      JSON.stringify(read(`${name}.json`).exchanges.map(stepOf)).replaceAll(
        /"model":"[^"]+"/g,
        '"model":"claude-sonnet-5-6"',
      ),
    );
    const text = 'Some words of a page, and more of them. '.repeat(pageTokens / 10);
    const api = await startSimulator({
      script: (request) => {
        const url = urlToRead(request);
        if (url)
          return {
            content: [blocks.fetch(url, { text }), blocks.text('done')],
            usage: { inputTokens: 2500 + pageTokens, outputTokens: 100 },
          };
        if (!shapeOf(request)) return steps.shift();
        return verdictsFor(
          request,
          Object.fromEntries(claimsIn(request).map((claim) => [claim, ['supported', text.slice(0, 280)]])),
        );
      },
    });
    const client = await open({ anthropic: new Anthropic({ apiKey: API_KEY, baseURL: api.url }) });
    const { costUsd, check, claims } = await client.run({
      prompt: `${name} ${pageTokens}`,
      check: true,
      limits: { maxCostUsd: 100 },
    });
    await api.close();
    return {
      name,
      pageTokens,
      claims: claims.length,
      pages: check.pages.length,
      researchUsd: costUsd - check.costUsd,
      checkUsd: check.costUsd,
    };
  }

  it.each([2500, 25_000])('costs under 0.15 of them in all, with pages of %i tokens', async (pageTokens) => {
    const rows = await Promise.all(SEARCHES.map((name) => costsAt(pageTokens, name)));
    if (process.env.SHOW_COSTS) console.table(rows);
    const total = (field) => rows.reduce((sum, row) => sum + row[field], 0);
    expect(total('pages')).toBeGreaterThan(10);
    expect(total('checkUsd') / total('researchUsd')).toBeLessThan(0.15);
  });
});
