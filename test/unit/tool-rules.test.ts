import { describe, expect, it } from 'vitest';
import { checkContent } from '../../src/testing/content-rules.js';
import { checkParameters } from '../../src/testing/parameter-rules.js';
import { invoke } from '../../src/tools/invoke.js';
import { resultBlocks, resultText } from '../../src/tools/mcp-content.js';
import { Toolbox } from '../../src/tools/toolbox.js';
import { PNG } from '../fixtures/images.js';

const SECRET = 'dummy-token-0123';
const tool = (name, input_schema, run = () => 'ok') => ({ name, input_schema, run });
const call = (called, input = {}) =>
  invoke(called, { input }, { idempotencyKey: 'k', signal: new AbortController().signal }, [SECRET]);
const outputOf = async (run) => (await call(tool('t', { type: 'object' }, run))).content;
const send =
  ({ tools = [], content = 'p' }) =>
  () => {
    const body = { model: 'm', max_tokens: 9, messages: [{ role: 'user', content }], tools };
    checkParameters(body, []);
    checkContent(body);
  };
const text = (value) => ({ type: 'text', text: value });

describe("a tool's schema", () => {
  const by = (name, type) => ({ properties: { [name]: { type } }, required: [name] });

  it('is adapted when it has alternatives at the top, and still checks the input', async () => {
    const find = tool('find', { type: 'object', anyOf: [by('id', 'number'), by('name', 'string')] });
    const { definitions } = new Toolbox([find, tool('untyped', {})]).freeze(null);
    expect(send({ tools: [find] })).toThrow(/at the top level/);
    expect(send({ tools: definitions })).not.toThrow();
    expect(definitions[0].input_schema).toEqual({
      type: 'object',
      properties: { id: { type: 'number' }, name: { type: 'string' } },
      description: expect.stringContaining('must also match {"anyOf"'),
    });
    expect([(await call(find, { id: 1 })).isError, (await call(find, {})).isError]).toEqual([false, true]);
  });

  it.each([
    [{ type: 'string' }, 'not an object'],
    [{ type: 'object', ...by('filter[name]', 'string') }, '"filter[name]"'],
    [{ type: 'object', ...by('n', 'int') }, '/properties/n/type'],
  ])('leaves its tool out, with a warning, when it is %j', (schema, reason) => {
    const warnings = [];
    const draft7 = { $schema: 'http://json-schema.org/draft-07/schema#', type: 'object' };
    const toolbox = new Toolbox([tool('bad', schema), tool('good', draft7)], {
      warn: (warning) => warnings.push(warning),
    });
    expect(toolbox.freeze(null).definitions).toEqual([{ name: 'good', input_schema: draft7 }]);
    expect(warnings).toEqual([expect.stringContaining('"bad" is left out')]);
    expect(warnings[0]).toContain(reason);
  });
});

it('a misspelt timeout is an error', () => {
  const slow = { ...tool('slow', { type: 'object' }), durability: { timeout: '10 minuts 30s' } };
  expect(() => new Toolbox([slow])).toThrow(/timeout of the tool "slow"/);
});

describe("a tool's output", () => {
  const image = (media_type, bytes) => ({
    type: 'image',
    source: { type: 'base64', media_type, data: bytes.toString('base64') },
  });

  it('has images under the type of their bytes, or a note', async () => {
    const bitmap = Buffer.concat([Buffer.from('BM'), Buffer.alloc(60)]);
    expect(send({ content: [image('image/jpeg', PNG)] })).toThrow(/does not match/);
    const fromMcp = resultBlocks({
      content: [{ type: 'image', mimeType: 'image/jpg', data: PNG.toString('base64') }],
    });
    expect(await outputOf(() => [image('image/jpeg', PNG), ...fromMcp, image('image/png', bitmap)])).toEqual([
      image('image/png', PNG),
      image('image/png', PNG),
      text(expect.stringContaining('does not take image/bmp')),
    ]);
  });

  it.each([
    ['an error', () => Promise.reject(new Error(`401 for ?key=${SECRET}`))],
    ['data', () => ({ headers: { authorization: `Bearer ${SECRET}` } })],
    [
      'a document',
      () => [{ type: 'document', source: { type: 'text', media_type: 'text/plain', data: SECRET } }],
    ],
    ['text that is cut there', () => `${'x'.repeat(249_990)}${SECRET} and more`],
  ])('is cleared of a secret in %s', async (_, run) => {
    const output = JSON.stringify(await outputOf(run));
    expect([output.includes('[redacted]'), output.includes('dummy')]).toEqual([true, false]);
  });
});

describe("an MCP result's structured data", () => {
  const rows = { rows: [{ a: 1 }, { a: 2 }] };

  it('reaches the model beside a summary, in an error too', () => {
    const result = { content: [text('2 rows.')], structuredContent: rows };
    expect(resultBlocks(result)).toMatchObject([text('2 rows.'), text(JSON.stringify(rows))]);
    expect(resultText(result)).toBe(`2 rows.\n${JSON.stringify(rows)}`);
  });

  it.each([
    [[JSON.stringify(rows, null, 2)], rows],
    [['Sunny'], { result: 'Sunny' }],
    [['{"a":1}', '{"a":2}'], rows],
  ])('is not repeated when the text is %j', (texts, structuredContent) => {
    expect(resultBlocks({ content: texts.map(text), structuredContent })).toMatchObject(texts.map(text));
  });
});
