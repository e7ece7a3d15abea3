import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject } from 'vitest';
import { blocks, startSimulator } from '../../src/testing/index.js';

export const API_KEY = 'sk-dummy-key-for-tests';

export const answer = (text = 'The answer.', more = {}) => ({ content: [blocks.text(text)], ...more });
export const pause = (more = {}) => ({
  content: [blocks.search('first'), blocks.pendingSearch('next')],
  stop: 'pause_turn',
  ...more,
});
export const call = (name, input = {}) => ({ content: [blocks.toolUse(name, input)] });
/** A step's usage that costs this many dollars on the default model. */
export const costing = (usd) => ({
  usage: { inputTokens: 0, outputTokens: Math.round(usd * 100_000), webSearchRequests: 0 },
});

export const tempFolder = () => mkdtempSync(join(inject('scratch'), 'case-'));

export function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return entries.map((entry) => join(entry.parentPath, entry.name));
}

export const textUnder = (folder) =>
  filesUnder(folder)
    .map((path) => readFileSync(path, 'utf8'))
    .join('\n');

/** A step that holds its stream open until `open` is called. `reached` resolves once it has streamed its content. */
export function gate() {
  let open, arrive;
  const opened = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => (arrive = resolve));
  return { open, reached, midStream: () => (arrive(), opened) };
}

/** A simulator, a home, and the variables that lead to them. Each prompt has a script of its own. */
export async function createWorld({ unplayed, ...simulatorOptions } = {}) {
  const scripts = new Map();
  const tagOf = (request) => /\[job \w+\]/.exec(request.prompt)?.[0];
  const api = await startSimulator({
    script: (request) => (scripts.get(tagOf(request)) ?? unplayed)(request),
    ...simulatorOptions,
  });
  const home = tempFolder();
  const { address, uiUrl } = inject('temporal');
  return {
    api,
    home,
    store: join(home, 'store'),
    env: {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      LONGHAUL_HOME: home,
      LONGHAUL_UI_URL: uiUrl,
      TEMPORAL_ADDRESS: address,
      ANTHROPIC_BASE_URL: api.url,
      ANTHROPIC_API_KEY: API_KEY,
    },
    /** A list is played in order, and its last step repeats. */
    play(script) {
      const tag = `[job ${randomUUID().slice(0, 8)}]`;
      let next = 0;
      scripts.set(tag, Array.isArray(script) ? () => script[Math.min(next++, script.length - 1)] : script);
      const isOurs = (request) => tagOf(request) === tag;
      return {
        prompt: `Research this ${tag}`,
        requests: () => api.requests.filter(isOurs),
        bill: () => api.bill(isOurs),
      };
    },
  };
}

export const uniqueId = (name) => `${name}-${randomUUID().slice(0, 8)}`;

const ISO_TIME = /(?<=")\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z(?=")/g;

/** Lets time pass for a store, by moving every time in its records into the past. */
export function age(store, hours) {
  const earlier = (time) => new Date(Date.parse(time) - hours * 3_600_000).toISOString();
  for (const path of filesUnder(store).filter((each) => each.endsWith('.json')))
    writeFileSync(path, readFileSync(path, 'utf8').replace(ISO_TIME, earlier));
}
