/** What the API refuses, lacks or counts must not cost a job its paid research. */
import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { claimsIn, json, pdfOf, shapeOf, urlToRead, verdictsFor } from './support/checks.js';
import { kindOf, reportFrom } from './support/deep.js';
import { historiesOf, library, readable } from './support/library.js';
import { citing, SOURCE } from './support/tables.js';
import { answer, API_KEY, costing, pause, textUnder } from './support/world.js';

const TOKEN = 'dummy-connector-token-0123456789';
const FACT = 'Alder has 44 staff.';
/** Answers the requests that hold no job's tag: the side runs of the test that is running. */
let sideRuns;
const { api, longhaul, open, play, start, store } = await library({
  env: { CONNECTOR_TOKEN: TOKEN },
  allowEnv: ['CONNECTOR_TOKEN'],
  simulator: {
    models: ['claude-sonnet-5-6', 'claude-haiku-5-5', 'claude-haiku-4-5'],
    unplayed: (request) => sideRuns(request),
  },
});

/** Runs a job whose own requests and side runs all go to one model function. */
async function run(model, job = {}, client = longhaul) {
  const from = api.requests.length;
  sideRuns = model;
  const result = await client.run({ prompt: play(model).prompt, ...job });
  return { result, requests: api.requests.slice(from) };
}
const kindsOf = ({ notes }) => notes.map(({ kind }) => kind);

describe('the cheap model', () => {
  const columns = { staff: 'How many staff?' };
  const model = (request) =>
    shapeOf(request) === 'cells'
      ? json({ cells: [{ column: 'staff', value: '44', claims: [1] }] })
      : citing(FACT);
  const modelsOf = (requests) => requests.map(({ body }) => body.model.replace('claude-', ''));

  it('is a setting of the worker', async () => {
    const { result, requests } = await run(
      model,
      { columns },
      await open({ cheapModel: 'claude-haiku-4-5' }),
    );
    expect(modelsOf(requests)).toEqual(['sonnet-5-6', 'haiku-4-5']);
    expect(result).toMatchObject({ cells: { staff: { value: '44' } }, warnings: [] });
  });

  it("gives way to the job's model where the API does not serve it, and the result says so", async () => {
    const { result, requests } = await run(model, { columns }, await open({ cheapModel: 'claude-retired' }));
    expect(modelsOf(requests)).toEqual(['sonnet-5-6', 'retired', 'sonnet-5-6']);
    expect(result).toMatchObject({
      status: 'completed',
      cells: { staff: { value: '44' } },
      warnings: [expect.stringContaining('LONGHAUL_CHEAP_MODEL')],
    });
  });

  it('that is not served leaves no cell of twelve rows unfilled', async () => {
    sideRuns = model;
    const jobs = Array.from({ length: 12 }, () => ({ prompt: play(model).prompt, columns }));
    const client = await open({ cheapModel: 'claude-retired' });
    const result = await (await client.batch(jobs)).result();
    expect(result.jobs.map(({ cells }) => cells.staff.value)).toEqual(Array(12).fill('44'));
  });
});

describe('a large PDF', () => {
  it('is left out, the largest first, when fetched files make a request too large', async () => {
    const fetched = (name, megabytes) =>
      blocks.fetch(`https://example.com/${name}.pdf`, {
        pdf: Buffer.alloc(megabytes * 1e6, `%PDF-1.7 ${name}`),
      });
    const content = [fetched('a', 9), fetched('b', 10), fetched('c', 9), blocks.pendingSearch('next')];
    const { result, requests } = await run(({ turn }) =>
      turn === 0 ? { content, stop: 'pause_turn', ...costing(0.1) } : { ...citing(FACT), ...costing(0.1) },
    );
    expect(result).toMatchObject({
      status: 'completed',
      notes: [{ kind: 'file_left_out', url: 'https://example.com/b.pdf', bytes: 10e6 }],
      warnings: [expect.stringContaining('without https://example.com/b.pdf (10.0 MB)')],
    });
    expect(requests.at(-1).bytes).toBeGreaterThan(24e6);
  });

  it('that is read for a check is paid for once, even if its turn pauses', async () => {
    const { result, requests } = await run(
      (request) => {
        if (shapeOf(request) === 'verdicts')
          return verdictsFor(request, { [claimsIn(request)[0]]: ['supported', FACT] });
        if (!urlToRead(request)) return citing(FACT);
        const content = [blocks.fetch(SOURCE.url, { pdf: pdfOf(FACT) }), blocks.pendingSearch('more')];
        return { content, stop: 'pause_turn', usage: { inputTokens: 600_000, outputTokens: 50 } };
      },
      { check: true },
    );
    expect(result.claims).toMatchObject([{ verdict: 'supported' }]);
    expect(requests.filter(urlToRead).map(({ body }) => body)).toMatchObject([
      { output_config: { effort: 'low' }, tools: [{ max_uses: 1 }] },
    ]);
  });
});

describe('a deep run', () => {
  const deep = { rounds: 0 };
  const researcher = (branch) => (request) => {
    const kind = kindOf(request);
    if (kind === 'plan') return json({ questions: ['Alder', 'Birch', 'Cedar'] });
    return kind === 'write' ? reportFrom(request) : branch(kind, request);
  };

  it('gets a write-up from a branch whose first one was all thinking', async () => {
    const { result, requests } = await run(
      researcher((name, { body }) =>
        body.tool_choice?.type === 'none'
          ? { ...citing(`${name} is a tree.`), thinkingTokens: 9000 }
          : pause(costing(0.7)),
      ),
      { deep, limits: { maxCostUsd: 2 } },
    );
    expect(result).toMatchObject({ status: 'completed', answer: expect.stringContaining('Finding 1.') });
    const writeUps = requests.filter((request) => kindOf(request) === 'Alder' && request.body.tool_choice);
    expect(writeUps.map(({ body }) => [body.max_tokens, body.output_config.effort])).toEqual([
      [8000, 'low'],
      [32_000, 'low'],
    ]);
  });

  it("gives the job's request settings to its planner and its writer", async () => {
    const request = {
      service_tier: 'standard_only',
      betas: ['some-beta-2026-01-01'],
      output_config: { effort: 'high' },
    };
    const { result, requests } = await run(
      researcher((name) => citing(`${name} is a tree.`)),
      { deep, request },
    );
    expect([result.status, requests.length]).toEqual(['completed', 5]);
    for (const { body, headers } of requests) {
      expect(body).toMatchObject({
        service_tier: 'standard_only',
        output_config: { effort: 'high' },
        max_tokens: 32_000,
      });
      expect(headers['anthropic-beta']).toContain('some-beta-2026-01-01');
    }
  });

  it('writes its report although branches have filled their context', async () => {
    const stop = 'model_context_window_exceeded';
    const branches = {
      Alder: citing('Alder is a tree.'),
      Birch: { ...citing('Birch is a tree.'), stop },
      Cedar: answer('Let me look.', { stop }),
    };
    const { result, requests } = await run(
      researcher((name) => branches[name]),
      { deep },
    );
    expect(result.status).toBe('completed');
    expect(JSON.stringify(requests.at(-1).body.messages)).toContain('Birch is a tree.');
    expect(result.answer).toMatch(/## Not covered\s+- Cedar/);
    expect(result.notes).toEqual(
      ['Birch', 'Cedar'].map((question) => ({ kind: 'branch_context_full', question })),
    );

    const allFull = await run(
      researcher(() => branches.Cedar),
      { deep },
    );
    expect(allFull.result).toMatchObject({ status: 'failed', reason: 'context_window' });
  });
});

it('keeps the good image when a refusal does not say which is at fault', async () => {
  const image = (name) => ({
    type: 'image',
    source: { type: 'url', url: `https://example.com/${name}.png` },
  });
  const { result, requests } = await run(
    ({ body }) =>
      JSON.stringify(body).includes('bad.png')
        ? { error: 400, message: 'Could not process image' }
        : answer(),
    {
      prompt: undefined,
      messages: [{ role: 'user', content: [image('bad'), image('good'), blocks.text('Describe.')] }],
    },
  );
  expect([result.status, kindsOf(result)]).toEqual(['completed', ['feature_dropped']]);
  expect(requests.at(-1).body.messages[0].content).toMatchObject([{ type: 'text' }, image('good'), {}]);
});

describe('secrets', () => {
  const everything = async (result) =>
    JSON.stringify(result) + textUnder(store) + readable(await historiesOf(result.id));

  it.each([false, true])('go before an error is cut short (economy: %s)', async (economy) => {
    const message = `${'x'.repeat(485)}${API_KEY} and more`;
    const result = await (await start([{ error: 400, message }], {}, { economy })).handle.result();
    expect(result.error).toContain('x[redacted]');
    expect(await everything(result)).not.toContain(API_KEY.slice(0, 12));
  });

  it("go from a connector's result that quotes its token", async () => {
    const server = {
      type: 'url',
      url: 'https://mcp.example.com',
      name: 'notes',
      authorization_token: '${CONNECTOR_TOKEN}',
    };
    const content = [
      { type: 'mcp_tool_use', name: 'read', server_name: 'notes', input: {} },
      { type: 'mcp_tool_result', is_error: true, content: [blocks.text(`Bad token ${TOKEN}`)] },
      blocks.text(`The server said ${TOKEN}.`),
    ];
    const { result, requests } = await run(() => ({ content }), {
      serverTools: [{ type: 'mcp_toolset', mcp_server_name: 'notes' }],
      request: { mcp_servers: [server] },
    });
    expect(requests[0].body.mcp_servers[0].authorization_token).toBe(TOKEN);
    expect(result.answer).toBe('The server said [redacted].');
    expect(await everything(result)).not.toContain(TOKEN);
  });
});

it('halts an economy batch in an outage, as any other', async () => {
  const jobs = Array.from({ length: 6 }, () => ({
    prompt: play([answer()]).prompt,
    limits: { wallBudget: '15s' },
  }));
  const client = await open();
  await api.startOutage(529);
  const batch = await client.batch(jobs, { economy: true, concurrency: 2 });
  const result = await batch.result().finally(() => api.endOutage());
  expect(result.notes).toContainEqual(expect.objectContaining({ kind: 'halted', reason: 'outage' }));
  expect(result.counts.not_started).toBeGreaterThanOrEqual(3);
});
