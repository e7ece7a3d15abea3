/** One part of a request that the API will not take must not end a paid run. */
import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { library } from './support/library.js';
import { answer, call, pause } from './support/world.js';

const { text, thinking, toolUse, search } = blocks;

function png(width, height) {
  const bytes = Buffer.from('89504e470d0a1a0a0000000d4948445200000000000000000806000000', 'hex');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return {
    type: 'image',
    source: { type: 'base64', media_type: 'image/png', data: bytes.toString('base64') },
  };
}
const pdf = (content) => ({
  type: 'document',
  source: { type: 'base64', media_type: 'application/pdf', data: btoa(`%PDF-1.7 ${content}`) },
});
const note = (citations) => ({
  type: 'document',
  source: { type: 'text', media_type: 'text/plain', data: 'A note.' },
  citations,
});
const found = (citations) => ({
  type: 'search_result',
  source: 'https://example.com/a',
  title: 'A',
  content: [text('Fact.')],
  citations,
});

/** Returns the blocks that it is given. */
const give = { name: 'give', input_schema: { type: 'object' }, run: ({ content }) => content };
const giving = (...content) => ({ content: [thinking('hm'), toolUse('give', { content })] });
const { run, start, play, longhaul, api } = await library({ tools: [give] });

async function recover(script, job) {
  const { handle, requests } = await start(script, job);
  const result = await handle.result();
  return { result, outcomes: requests().map(({ outcome }) => outcome), last: requests().at(-1).body };
}
const resultsIn = ({ messages }) =>
  messages
    .flatMap(({ content }) => content)
    .flatMap((block) => (block.type === 'tool_result' ? block.content : []));

describe('media that the API refuses', () => {
  it('is replaced by a note, from a tool, and the rest is kept', async () => {
    const { result, outcomes, last } = await recover([
      giving(png(10, 10), png(1280, 9000), pdf('/Encrypt')),
      giving(text('More')),
      answer(),
    ]);
    expect(result).toMatchObject({
      status: 'completed',
      warnings: Array(2).fill(expect.stringContaining('a note in its place')),
    });
    expect(outcomes).toEqual(['served', 'invalid', 'invalid', 'served', 'served']);
    expect(resultsIn(last)).toMatchObject([
      png(10, 10),
      { text: expect.stringContaining('refused') },
      { type: 'document', source: { data: expect.stringContaining('refused') } },
      { text: 'More' },
    ]);
  });

  it("is replaced in the job's own messages too, and in an economy run", async () => {
    const { prompt, requests } = play([answer()]);
    const messages = [{ role: 'user', content: [png(9000, 1), text(prompt)] }];
    const result = await longhaul.run({ messages }, { economy: true });
    expect(result).toMatchObject({ status: 'completed', warnings: [expect.stringContaining('8000 pixels')] });
    expect(requests().map(({ outcome }) => outcome)).toEqual(['invalid', 'served']);
  });

  it('is taken to be the newest, a fetched page included, if the error does not say which', async () => {
    const page = blocks.fetch('https://example.com/a.pdf', { pdf: Buffer.from('%PDF scan') });
    const refusal = { error: 400, message: 'The PDF specified was not valid.' };
    const { result, last } = await recover([
      giving(pdf('fine')),
      { content: [page], stop: 'pause_turn' },
      refusal,
      answer(),
    ]);
    expect(result.status).toBe('completed');
    expect(resultsIn(last)).toMatchObject([pdf('fine')]);
    expect(last.messages.at(-1).content.at(-1).content.content.source.data).toContain('refused');
  });

  it('ends the run when no media is left to blame', async () => {
    const { result, outcomes } = await recover([
      giving(png(1, 1)),
      { error: 400, message: 'Could not process image' },
    ]);
    expect([result.reason, outcomes]).toEqual(['invalid_request', ['served', 'error', 'error']]);
  });
});

describe('citations', () => {
  const on = { enabled: true };

  it('of later documents follow the first, and those of search results follow web search', async () => {
    const { result, bodies } = await run([giving(note(on)), giving(note()), giving(found()), answer()]);
    expect(result.status).toBe('completed');
    expect(resultsIn(bodies.at(-1)).map(({ citations }) => citations)).toEqual([on, on, on]);
  });

  it('stay off once a block has been sent without them', async () => {
    const { bodies } = await run(
      [giving(note()), giving(found()), giving(note(on)), giving(found(on)), answer()],
      { serverTools: [] },
    );
    expect(resultsIn(bodies.at(-1)).map(({ citations }) => citations?.enabled ?? false)).toEqual(
      Array(4).fill(false),
    );
  });

  it('are off beside an output format', async () => {
    const outputSchema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] };
    const { result } = await run([giving(note(on)), answer('{"n":1}')], { serverTools: [], outputSchema });
    expect(result.output).toEqual({ n: 1 });
  });

  it("give way where a tool's result mixes search results with other blocks", async () => {
    const { bodies } = await run([giving(text('One hit.'), found(on)), answer()]);
    expect(resultsIn(bodies[1])).toEqual([text('One hit.'), text('A (https://example.com/a)\n\nFact.')]);
  });
});

describe('the second cache mark', () => {
  const long = { content: Array.from({ length: 12 }, (_, index) => search(`q${index}`)), stop: 'pause_turn' };
  const marked = ({ messages }) =>
    messages.flatMap(({ content }) => content).filter((block) => block.cache_control);

  it('passes over calls that code made, and blocks that take no mark', async () => {
    const caller = { type: 'code_execution_20260120', tool_id: 'srvtoolu_code' };
    const byCode = search('inner').map((block) => ({ ...block, caller }));
    const listing = { type: 'mcp_tool_listing', mcp_server_name: 'docs', tools: [] };
    const first = { content: [text('Here.'), listing, ...byCode], stop: 'pause_turn' };
    const { bodies } = await run([first, long, answer()]);
    expect(marked(bodies[2])).toMatchObject([{ text: 'Here.' }]);
  });

  it('is dropped if it is refused, and then caching altogether', async () => {
    const refusal = { error: 400, message: 'cache_control: Extra inputs are not permitted' };
    const once = await recover([pause(), long, refusal, answer()]);
    expect([once.result.status, marked(once.last), once.last.cache_control]).toEqual([
      'completed',
      [],
      { type: 'ephemeral' },
    ]);
    expect(once.result.warnings).toContainEqual(expect.stringContaining('second cache mark'));
    const twice = await recover([pause(), long, refusal, refusal, answer()]);
    expect([twice.result.status, twice.last.cache_control]).toEqual(['completed', undefined]);
  });
});

it('drops the thinking that the API refuses, and keeps what is thought afterwards', async () => {
  const refusal = {
    error: 400,
    message:
      'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
  };
  const later = { content: [thinking('afresh'), ...call('give', { content: 'b' }).content] };
  const { result, outcomes, last } = await recover([giving(text('a')), refusal, later, answer()]);
  expect(result).toMatchObject({
    status: 'completed',
    warnings: [expect.stringContaining('earlier thinking')],
  });
  expect(outcomes).toEqual(['served', 'error', 'served', 'served']);
  expect(last.messages.flatMap(({ content }) => content).flatMap((block) => block.thinking ?? [])).toEqual([
    'afresh',
  ]);
});

it("downloads files from the job's workspace", async () => {
  const file = api.addFile({ name: 'chart.csv', content: 'a,b', workspaceId: 'wrkspc_1' });
  const step = { content: [blocks.code('make', { fileIds: [file] }), text('Made.')] };
  const { result } = await run([step], { request: { workspace_id: 'wrkspc_1' } });
  expect(result.files).toEqual([{ name: 'chart.csv', bytes: 3 }]);
});
