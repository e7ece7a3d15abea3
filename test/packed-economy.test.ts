import Anthropic from '@anthropic-ai/sdk';
import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { trapFor } from './chaos/traps.js';
import { claimsIn, json, shapeOf, urlToRead } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { historiesOf, library, QUICK } from './support/library.js';
import { answer, API_KEY, costing, gate, uniqueId } from './support/world.js';

let script;
// Requests that are ready within this time of each other share a pack, even on a busy machine.
const timings = { ...QUICK, gatherMs: 2500, firstLookMs: 200, longestLookMs: 1000 };
const { longhaul, open, api } = await library({
  timings,
  simulator: { script: (request) => script(request) },
});

const economy = { economy: true };
const jobsOf = (count, more) => Array.from({ length: count }, () => ({ prompt: uniqueId('Row'), ...more }));
const isCreation = ({ method, path }) => method === 'POST' && path.endsWith('/batches');

/** What the simulator sees from now on. */
function traffic() {
  const [calls, requests] = [api.calls.length, api.requests.length];
  return {
    calls: () => api.calls.slice(calls),
    requests: () => api.requests.slice(requests),
    outcomes: (prompt) =>
      api.requests.flatMap((request) => (request.prompt.includes(prompt) ? request.outcome : [])),
  };
}

/** Research that cites pages which it has seen only in search, so that each is read and then judged. */
const citing = (count) =>
  function (request) {
    const url = urlToRead(request);
    if (url)
      return { content: [blocks.fetch(url, { text: 'It is open.' }), blocks.text('done')], ...costing(0) };
    if (shapeOf(request) === 'cells')
      return json({ cells: [{ column: 'state', value: 'open', claims: [1] }] });
    if (shapeOf(request) === 'verdicts') {
      const verdict = { verdict: 'supported', quote: 'It is open.' };
      return json({ verdicts: claimsIn(request).map((_, index) => ({ claim: index + 1, ...verdict })) });
    }
    const pages = Array.from({ length: count }, (_, page) => ({
      url: `https://example.com/${page}`,
      title: 'Page',
    }));
    const claims = pages.map((page) => blocks.text('It is open.\n', [page]));
    return { content: [blocks.search('plant', { results: pages }), ...claims], ...costing(0.2) };
  };

describe('the requests of an economy batch', () => {
  it('wait four times in a row with a column and a check, even under a low limit, and each result is downloaded once', async () => {
    script = citing(10);
    const seen = traffic();
    const rows = jobsOf(2, { columns: { state: 'Open?' }, check: true, limits: { maxCostUsd: 0.5 } });
    // A busy server can take seconds to start the next of twenty side runs.
    const patient = await open({ timings: { ...timings, gatherMs: 12_000 } });
    const handle = await patient.batch(rows, economy);
    const { jobs, lost } = await handle.result();
    expect(jobs.map(({ cells }) => cells.state.verdict)).toEqual(['supported', 'supported']);
    expect([seen.requests().length, lost.attempts]).toEqual([2 * 22, 0]);
    const downloads = seen.calls().filter(({ path }) => path.endsWith('/results'));
    expect([seen.calls().filter(isCreation).length, downloads.length]).toEqual([4, 4]);
  });

  it('are all ordered before any has ended, and an errored line or a cancelled job costs nothing twice', async () => {
    const held = gate();
    const jobs = jobsOf(12);
    const [errored, cancelled, slow] = jobs.map(({ prompt }) => prompt);
    const seen = traffic();
    script = ({ prompt }) => {
      const isFirst = seen.outcomes(prompt).length === 1;
      if (isFirst && prompt.includes(errored)) return { error: 529 };
      const isHeld = isFirst && [cancelled, slow].some((each) => prompt.includes(each));
      return answer('Done.', { ...costing(1), midStream: isHeld ? held.midStream : undefined });
    };
    const handle = await longhaul.batch(jobs, economy);
    await eventually(() => expect(seen.requests()).toHaveLength(12));
    const { id } = (await handle.details()).result.jobs[1];
    expect(await (await longhaul.getRun(id)).cancel()).toMatchObject({ status: 'cancelled', costUsd: 0 });

    expect(await handle.result()).toMatchObject({
      counts: { completed: 11, cancelled: 1 },
      costUsd: 5.5,
      lost: { attempts: 0 },
    });
    expect(jobs.map(({ prompt }) => seen.outcomes(prompt))).toEqual([
      ['error', 'served'],
      ['abandoned'],
      ['abandoned', 'served'],
      ...Array(9).fill(['served']),
    ]);
  });

  it('go alone after the API has refused their pack, so that one bad request fails one job', async () => {
    script = () => answer();
    const jobs = jobsOf(3);
    const refusing = (url, init) =>
      String(init.body).includes(jobs[1].prompt)
        ? Response.json({ error: { type: 'invalid_request_error', message: 'No' } }, { status: 400 })
        : fetch(url, init);
    const client = await open({
      anthropic: new Anthropic({ apiKey: API_KEY, baseURL: api.url, fetch: refusing }),
    });
    const { jobs: ended } = await (await client.batch(jobs, economy)).result();
    expect(ended.map(({ status }) => status)).toEqual(['completed', 'failed', 'completed']);
  });

  it("stay within a job's limit, but for the four that may always be in flight", async () => {
    const pages = Array.from({ length: 20 }, (_, page) => ({
      url: `https://example.com/${page}`,
      title: 'Page',
    }));
    const content = [
      ...pages.map(({ url }) => blocks.fetch(url, { text: 'It is open.' })),
      ...pages.map((page) => blocks.text('It is open.\n', [page])),
    ];
    script = (request) =>
      shapeOf(request) === 'verdicts'
        ? json({ verdicts: [] }, { usage: { inputTokens: 0, outputTokens: 2000 } })
        : { content, ...costing(0.2) };
    const job = {
      prompt: uniqueId('Row'),
      check: { model: 'claude-opus-5-6' },
      limits: { maxCostUsd: 0.15 },
    };
    const { costUsd } = await longhaul.run(job, economy);
    // The research costs $0.10 and each verdict $0.02, so all twenty at once would come to $0.50.
    expect(costUsd).toBeGreaterThan(0.1);
    expect(costUsd).toBeLessThanOrEqual(0.15 + 4 * 0.02);
  });

  it('are ordered again, for nothing, if the call that sent them never arrived', async () => {
    script = () => answer();
    let cuts = 1;
    const cutting = (url, init) =>
      init.method === 'POST' && cuts-- > 0
        ? new Response('Gateway trouble', { status: 504 })
        : fetch(url, init);
    const client = await open({
      anthropic: new Anthropic({ apiKey: API_KEY, baseURL: api.url, fetch: cutting }),
    });
    const seen = traffic();
    const result = await (await client.batch(jobsOf(2), economy)).result();
    expect([result.counts, result.lost.attempts, seen.requests().length]).toEqual([{ completed: 2 }, 0, 2]);
  });

  it('sleep until the next turn at the API when they get none, and no longer each time', async () => {
    script = () => answer();
    const paced = await open({ timings: { ...QUICK, ordersPerMinute: 1, longestLookMs: 300_000 } });
    const seen = traffic();
    await paced.start(jobsOf(1)[0], economy);
    await eventually(() => expect(seen.requests()).toHaveLength(1));
    const second = await paced.start(jobsOf(1)[0], economy);
    const sleeps = async () =>
      (await historiesOf(second.id))[0].events
        .flatMap(({ timerStartedEventAttributes: timer }) =>
          timer ? Number(timer.startToFireTimeout.seconds) : [],
        )
        .slice(1);
    await eventually(async () => expect(await sleeps()).toHaveLength(1));
    expect((await sleeps())[0]).toSatisfy((seconds) => seconds > 1 && seconds <= 75);
    await paced.close();
    expect(seen.requests()).toHaveLength(1);
  });
});

it.for([
  ['while it gathers them', { point: 'complete', needles: ['"type":"attempt"'] }],
  ['before it has stored the receipt', { point: 'commit', needles: ['"type":"sent"'] }],
  ['while it stores their results', { point: 'complete', needles: ['"type":"segment"'] }],
])('buys each request once when a command is killed %s', async ([, strike]) => {
  const user = await terminal({}, { script: () => answer('Done.', costing(1)) });
  const command = ['batch', user.file('jobs.json', jobsOf(5)), '--economy', '--json'];
  const trap = trapFor(user);
  trap.set({ ...strike, signal: 'SIGKILL' });
  expect((await user.cli(command, trap.env)).code).toBe(null);
  expect((await user.cli(command)).json()).toMatchObject({
    counts: { completed: 5 },
    costUsd: 2.5,
    lost: { attempts: 0 },
  });
  expect(user.api.requests.map(({ outcome }) => outcome)).toEqual(Array(5).fill('served'));
});
