// Every client here has a loopback address and dummy credentials, so none searches for others.
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { createWorker, localWorker } from '../src/worker.js';
import { jobMaker, statuses } from './support/batches.js';
import { terminal } from './support/cli.js';
import { withoutPackages } from './support/packages.js';
import { library, QUICK } from './support/library.js';
import { answer, call, costing, createWorld, textUnder, uniqueId } from './support/world.js';

const SECRET = 'dummy-cloud-secret';
const lookUp = { name: 'look_up', input_schema: { type: 'object' }, run: () => `found with ${SECRET}` };
const { api, env, play, store, longhaul: client } = await library();
const { jobOf, many } = jobMaker(play);

const keys = { AWS_REGION: 'us-east-1', AWS_ACCESS_KEY_ID: 'dummy-id', AWS_SECRET_ACCESS_KEY: SECRET };
const cloudsAt = (url) => ({
  aws: {
    LONGHAUL_PROVIDER: 'aws',
    ANTHROPIC_AWS_BASE_URL: url,
    ANTHROPIC_AWS_API_KEY: SECRET,
    ANTHROPIC_AWS_WORKSPACE_ID: 'wrkspc_dummy',
  },
  bedrock: { LONGHAUL_PROVIDER: 'bedrock', ANTHROPIC_BEDROCK_MANTLE_BASE_URL: url, ...keys },
  invoke: { LONGHAUL_PROVIDER: 'bedrock', ANTHROPIC_BEDROCK_BASE_URL: url, AWS_BEARER_TOKEN_BEDROCK: SECRET },
  vertex: {
    LONGHAUL_PROVIDER: 'vertex',
    ANTHROPIC_VERTEX_BASE_URL: url,
    ANTHROPIC_VERTEX_PROJECT_ID: 'dummy',
    CLOUD_ML_REGION: 'global',
    LONGHAUL_VERTEX_TOKEN: SECRET,
  },
  foundry: {
    LONGHAUL_PROVIDER: 'foundry',
    ANTHROPIC_FOUNDRY_BASE_URL: url,
    ANTHROPIC_FOUNDRY_API_KEY: SECRET,
  },
});
const CLOUDS = cloudsAt(api.url);
const envOf = (cloud, more) => ({ ...env, ANTHROPIC_API_KEY: undefined, ...CLOUDS[cloud], ...more });

async function on(cloud, more, options = {}) {
  const worker = localWorker({ tools: [lookUp], timings: QUICK, ...options });
  const longhaul = await connect({ env: envOf(cloud, more), worker });
  onTestFinished(() => longhaul.close());
  return longhaul;
}

describe("each cloud's real client", () => {
  it.each([
    ['aws', 'claude-sonnet-5-6', undefined, { authorization: `Bearer ${SECRET}` }],
    [
      'bedrock',
      'anthropic.claude-sonnet-5-6',
      [],
      { authorization: expect.stringMatching(/^AWS4.*dummy-id/) },
    ],
    ['invoke', 'global.anthropic.claude-sonnet-5-6', [], { authorization: `Bearer ${SECRET}` }],
    ['vertex', 'claude-sonnet-5-6', ['web_search'], { authorization: `Bearer ${SECRET}` }],
    ['foundry', 'claude-sonnet-5-6', undefined, { 'x-api-key': SECRET }],
  ])(
    '%s carries a batch through a retry and a tool call, at list prices',
    async (cloud, model, serverTools, headers) => {
      const script = [
        { error: 529 },
        { ...call('look_up'), ...costing(0.25) },
        answer('Done.', costing(0.5)),
      ];
      const jobs = many(2, script, { serverTools });
      const longhaul = await on(cloud);
      const result = await (await longhaul.batch(jobs)).result();

      expect([statuses(result), result.costUsd]).toEqual([['completed', 'completed'], 1.5]);
      expect((await (await longhaul.getRun(result.jobs[0].id)).result()).warnings).toEqual([]);
      expect(jobs[0].requests()).toMatchObject(
        ['error', 'served', 'served'].map((outcome) => ({ outcome, headers, body: { model } })),
      );
      expect(JSON.stringify(jobs[0].requests()[2].body)).toContain('cache_control');
      expect(textUnder(store)).not.toContain(SECRET);
    },
  );

  it("is recognised as the library's option, and priced for its region", async () => {
    const anthropic = new AnthropicVertex({
      baseURL: api.url,
      region: 'europe-west1',
      projectId: 'dummy',
      authClient: { getRequestHeaders: async () => new Headers({ authorization: 'Bearer dummy' }) },
    });
    const longhaul = await on('none', {}, { anthropic });
    const job = jobOf([answer('Done.', costing(1))], {
      model: 'claude-haiku-4-5',
      serverTools: ['web_search'],
    });
    expect(await longhaul.run(job)).toMatchObject({ status: 'completed', costUsd: 0.55, warnings: [] });
    expect(api.calls.at(-1).path).toContain(
      '/europe-west1/publishers/anthropic/models/claude-haiku-4-5@20251001:',
    );
    const fetching = jobOf([answer()], { serverTools: ['web_fetch'] });
    expect(await longhaul.run(fetching)).toMatchObject({ status: 'failed', reason: 'unsupported' });
  });

  it('gets advice about its own credentials', async () => {
    const { error } = await (await on('foundry')).run(jobOf([{ error: 401 }]));
    expect(error).toContain('Check the credentials for Microsoft Foundry');
  });
});

describe('a default job', () => {
  const toolsOf = (job) => job.requests()[0].body.tools.map(({ type, name }) => type ?? name);

  it.each([
    ['vertex', ['web_search_20250305', 'look_up'], ['Vertex AI has no web fetch, so the job ran without.']],
    ['bedrock', ['look_up'], ['Amazon Bedrock has no web search or web fetch, so the job ran without.']],
    ['foundry', ['web_search_20250305', 'web_fetch_20250910', 'look_up'], []],
  ])('runs on %s with the tools that are there', async (cloud, tools, warnings) => {
    const job = jobOf([answer()]);
    expect(await (await on(cloud)).run(job)).toMatchObject({ status: 'completed', warnings });
    expect(toolsOf(job)).toEqual(tools);
  });

  it('leaves a batch that Bedrock can be asked about, since that needs no web tools', async () => {
    const longhaul = await on('bedrock', {}, { tools: [] });
    const job = jobOf([answer('It has 12 staff.'), answer('Twelve.')]);
    const { id } = await (await client.batch([job])).result();
    expect(await (await longhaul.ask(id, 'How many?')).result()).toMatchObject({
      status: 'completed',
      answer: expect.stringContaining('Twelve.'),
    });
    expect(api.requests.at(-1).body.model).toBe('anthropic.claude-sonnet-5-6');
  });

  it('asks for its JSON in the prompt where structured outputs are switched off', async () => {
    const strict = await createWorld({ structuredOutputs: false });
    onTestFinished(() => strict.api.close());
    const { prompt, requests } = strict.play([answer('```json\n{"a":"b"}\n```')]);
    const outputSchema = { type: 'object', properties: { a: { type: 'string' } } };
    const longhaul = await on('vertex', cloudsAt(strict.api.url).vertex, { tools: [] });
    expect(await longhaul.run({ prompt, outputSchema, serverTools: [] })).toMatchObject({
      output: { a: 'b' },
      notes: [{ kind: 'feature_dropped', feature: 'output_format' }],
    });
    expect(JSON.stringify(requests().at(-1).body.system)).toContain('properties');
  });
});

describe('a job that needs what its provider lacks', () => {
  const plain = { serverTools: [] };
  const CASES = [
    ['bedrock', {}, {}, /Bedrock has no web search or web fetch \(give the job attachments/],
    ['vertex', { serverTools: ['web_fetch'], deep: true }, {}, /no web fetch/],
    ['vertex', plain, { economy: true }, /Vertex AI has no Message Batches \(run without --economy\)/],
    ['vertex', { serverTools: ['web_search'], check: true }, {}, /no web fetch \(--check needs it/],
    ['vertex', { serverTools: ['web_search'], filtering: true }, {}, /no filtering/],
  ];

  it.each(['bedrock', 'vertex'])('is refused on %s before anything is sent or stored', async (cloud) => {
    const longhaul = await on(cloud, {}, { tools: [] });
    const before = [api.calls.length, (await longhaul.list()).length];
    for (const [, settings, options, message] of CASES.filter(([name]) => name === cloud)) {
      await expect(longhaul.run(jobOf([answer()], settings), options)).rejects.toThrow(message);
      await expect(
        longhaul.batch([jobOf([answer()], plain), jobOf([answer()], settings)], options),
      ).rejects.toThrow(message);
    }
    expect([api.calls.length, (await longhaul.list()).length]).toEqual(before);
  });

  it('fails unsent on a standing worker, beside jobs that can run, and resumes elsewhere', async () => {
    const taskQueue = uniqueId('bedrock');
    const worker = await createWorker({ env: envOf('bedrock'), taskQueue });
    void worker.run();
    onTestFinished(() => worker.stop());
    const jobs = [
      jobOf([answer()]),
      jobOf([answer()], { serverTools: ['code_execution'] }),
      jobOf([answer()], plain),
    ];
    const batch = await client.batch(jobs, { taskQueue });
    const result = await batch.result();
    expect(result.jobs.map(({ reason }) => reason)).toEqual(['unsupported', 'unsupported', null]);
    expect(jobs.map((job) => job.requests().length)).toEqual([0, 0, 1]);

    await batch.resume({ taskQueue: null });
    expect(statuses(await batch.result())).toEqual(['completed', 'completed', 'completed']);
  });

  it('is refused by the simulator too', async () => {
    const body = {
      model: 'anthropic.claude-sonnet-5-6',
      max_tokens: 9,
      messages: [{ role: 'user', content: 'Hi' }],
    };
    const tools = [{ type: 'web_search_20250305', name: 'web_search' }];
    const init = {
      method: 'POST',
      headers: { 'x-api-key': 'dummy' },
      body: JSON.stringify({ ...body, tools }),
    };
    expect(await (await fetch(`${api.url}/v1/messages`, init)).text()).toContain(
      'not available on this platform',
    );
  });
});

describe('the command line', () => {
  it('exits 2 and says what to do about a provider, a setting or a package', async () => {
    const { cli, api: own } = await terminal();
    const { bedrock, aws } = cloudsAt(own.url);
    const run = ['run', 'Hello'];
    for (const [args, variables, message] of [
      [run, { LONGHAUL_PROVIDER: 'azure' }, 'must be one of anthropic, aws, bedrock, vertex, foundry'],
      [run, bedrock, 'Amazon Bedrock has no web search'],
      [run, { ...aws, ANTHROPIC_AWS_WORKSPACE_ID: '' }, 'ANTHROPIC_AWS_WORKSPACE_ID'],
      [run, { ...bedrock, ...withoutPackages('bedrock-sdk') }, 'npm install @anthropic-ai/bedrock-sdk'],
    ])
      expect(await cli(args, variables)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
    expect(own.calls).toEqual([]);
  });

  it('runs without any optional package, although tracing is asked for', async () => {
    const { cli, play: script, api: own } = await terminal();
    const optional = 'anthropic-ai/\\w+-sdk|@aws-sdk|@modelcontextprotocol|opentelemetry(?!/api)';
    const { code, stderr } = await cli(['run', script([{ content: [blocks.text('Hi.')] }]).prompt], {
      ...withoutPackages(optional),
      OTEL_EXPORTER_OTLP_ENDPOINT: own.url,
    });
    expect([code, stderr]).toEqual([0, expect.stringMatching(/Tracing is off\. It needs the package/)]);
  });
});
