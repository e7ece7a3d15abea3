import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { attachmentBlock } from '../../src/jobs/attachments.js';
import { parseDuration } from '../../src/jobs/duration.js';
import { freezeJob } from '../../src/jobs/freeze.js';
import { outputProblem, parseOutput } from '../../src/jobs/output-schema.js';
import { checkJob } from '../../src/jobs/schema.js';
import { describeNote } from '../../src/render/notes.js';
import { checkParameters } from '../../src/testing/parameter-rules.js';
import { PNG } from '../fixtures/images.js';

const check = (job) => checkJob({ prompt: 'p', ...job });
const freeze = async (job, economy = false) =>
  freezeJob(check(job), { date: '2026-03-02', economy, readAttachment: () => undefined });
const send = (params) => () =>
  checkParameters(
    { model: 'claude-sonnet-5-6', max_tokens: 9, messages: [{ role: 'user', content: 'p' }], ...params },
    [],
  );
const search = { type: 'web_search_20260318', name: 'web_search' };
const serial = { tool_choice: { type: 'auto', disable_parallel_tool_use: true } };

describe('web tools', () => {
  it('are called directly, unless the job asks for filtering', async () => {
    const callers = async (job) => (await freeze(job)).params.tools.map((tool) => tool.allowed_callers);
    expect(await callers({ request: serial })).toEqual([['direct'], ['direct']]);
    expect(await callers({ model: 'claude-haiku-4-5' })).toEqual([['direct'], ['direct']]);
    expect(await callers({ filtering: true })).toEqual([undefined, undefined]);
    // The fingerprint is made from the checked job.
    expect(check({})).toEqual({ prompt: 'p' });
  });

  it.each([
    ['domains', 'allowed_domains'],
    ['blockDomains', 'blocked_domains'],
  ])('both take %s as people paste them, and keep their defaults', async (key, parameter) => {
    const { params, notes } = await freeze({
      [key]: ['https://Europa.eu/', ' *.iea.org', 'bücher.example'],
    });
    const list = { [parameter]: ['europa.eu', 'iea.org', 'xn--bcher-kva.example'] };
    expect(params.tools).toMatchObject([
      list,
      { ...list, citations: { enabled: true }, max_content_tokens: 25_000 },
    ]);
    expect(notes).toBeUndefined();
    expect(send(params)).not.toThrow();
  });

  it.each([
    [{ type: 'web_fetch_20250910', name: 'web_fetch' }, {}, /not cited; .*no limit/],
    [search, {}, /may have no citations/],
    [search, { domains: ['a.org'], filtering: true }, /"domains" does not apply to it\.$/],
  ])('go as written when given whole, with a warning of what is lost (%#)', async (tool, job, warning) => {
    const { params, notes } = await freeze({ serverTools: [tool], ...job });
    expect([params.tools, notes.map(describeNote)]).toEqual([[tool], [expect.stringMatching(warning)]]);
  });

  it('warn when a restriction leaves fetch open', async () => {
    const serverTools = [{ ...search, allowed_callers: ['direct'], allowed_domains: ['a.org'] }, 'web_fetch'];
    expect((await freeze({ serverTools })).notes.map(describeNote)).toEqual([
      expect.stringContaining('web_fetch can reach any site'),
    ]);
    expect((await freeze({ blockDomains: ['a.org/blog'] })).notes.map(describeNote)).toEqual([
      expect.stringContaining('never a fetch'),
    ]);
  });

  it.each([
    [{ domains: ['a.org'], blockDomains: ['b.org'] }, /not both/],
    [{ domains: [] }, /domains is empty/],
    [{ domains: ['a.org, b.org'] }, /domains\[0\] must be one domain/],
    [{ filtering: true, model: 'claude-haiku-4-5' }, /cannot filter/],
    [{ filtering: true, request: serial }, /disable_parallel_tool_use does not work/],
  ])('refuse %j', (job, message) => {
    expect(() => check(job)).toThrow(message);
  });

  it.each([
    [{ type: 'web_search_20260318' }, {}, /needs "name: web_search"/],
    [{ type: 'web_search', name: 'web_search' }, {}, /needs its version, such as web_search_20260318/],
    [{ ...search, allowed_domains: ['https://a.org'] }, {}, /no https:/],
    [search, serial, /disable_parallel_tool_use/],
  ])('refuse the object %j, as the API would', (tool, request, message) => {
    expect(() => check({ serverTools: [tool], request })).toThrow(message);
    expect(send({ tools: [tool], ...request })).toThrow(/^tool/);
  });
});

describe('an output schema', () => {
  const object = (properties, rest = {}) => ({
    type: 'object',
    properties,
    required: Object.keys(properties),
    ...rest,
  });
  const fields = (count, field) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n + 1}`, field]));
  const text = { type: 'string' };
  const optional = (count) => object(fields(count, text), { required: [] });
  const nullable = (count) => object(fields(count, { type: ['string', 'null'] }));
  const tree = object(
    { top: { $ref: '#/$defs/n' } },
    { $defs: { n: object({ kids: { type: 'array', items: { $ref: '#/$defs/n' } } }) } },
  );

  const eitherField = object({ a: text }, { anyOf: [object({ b: text }), object({ c: text })] });
  const wrappedRef = object({ a: { allOf: [{ $ref: '#/$defs/t' }] } }, { $defs: { t: object({ b: text }) } });

  it.each([
    ['choices beside properties', eitherField, /"anyOf", "oneOf" or "allOf" on an object/],
    [
      'choices on a nested object',
      object({ x: { type: 'object', oneOf: [object({ b: text })] } }),
      /"x" that has "anyOf"/,
    ],
    ['a reference inside allOf', wrappedRef, /"a" that has "\$ref" inside "allOf"/],
    [
      'a map',
      object({ prices: { type: 'object', additionalProperties: { type: 'number' } } }),
      /"prices" that is an object with free keys/,
    ],
    [
      'a Zod record in a list',
      z.toJSONSchema(z.object({ rows: z.array(z.record(z.string(), z.number())) })),
      /"rows\[\]" that is an object/,
    ],
    ['no properties', { type: 'object' }, /free keys/],
    ['a field without a type', object({ a: object({ b: {} }) }), /"a.b" that needs a "type"/],
    ['a required field that is not listed', object({ a: text }, { required: ['b'] }), /requires "b"/],
    [
      'definitions that are not sent',
      object({ a: { $ref: '#/definitions/a' } }, { definitions: { a: text } }),
      /"\$defs"/,
    ],
    [
      'joined objects',
      object({ a: { allOf: [object({ b: text }), object({ c: text })] } }),
      /"a" that joins/,
    ],
    ['recursion', tree, /"top.kids\[\]" that refers to itself/],
    ['25 optional fields', optional(25), /25 optional fields.*"f25"/],
    ['17 unions', nullable(17), /17 fields that allow null.*"f17"/],
  ])('is refused for %s', (_, outputSchema, message) => {
    expect(() => check({ outputSchema })).toThrow(message);
  });

  it('has the limits that the simulator holds', () => {
    const sending = (schema) => send({ output_config: { format: { type: 'json_schema', schema } } });
    for (const schema of [tree, optional(25), nullable(17)]) expect(sending(schema)).toThrow(/schemas/i);
    for (const schema of [eitherField, wrappedRef])
      expect(sending(transformJSONSchema(schema))).toThrow(/is not supported/);
    const shared = object({ a: { $ref: '#/$defs/t' }, b: { $ref: '#/$defs/t' } }, { $defs: { t: text } });
    for (const outputSchema of [
      optional(24),
      nullable(16),
      shared,
      object({ a: { anyOf: [object({ b: text }), object({ c: text })] } }),
      z.toJSONSchema(z.looseObject({ a: z.string() })),
    ]) {
      expect(check({ outputSchema }).outputSchema).toBeDefined();
      expect(sending(outputSchema)).not.toThrow();
    }
  });

  it('takes an enum value in another case, and gives it the spelling of the schema', () => {
    const risk = { anyOf: [{ enum: ['High', 'Low'] }, { type: 'null' }] };
    const schema = object({ 'a/b': { type: 'array', items: risk }, kind: { const: 'firm' }, note: text });
    const written = '{"a/b":["high",null,"LOW"],"kind":"Firm","note":"high"}';
    expect(outputProblem(schema, written)).toBeUndefined();
    expect(parseOutput(schema, written)).toEqual({
      'a/b': ['High', null, 'Low'],
      kind: 'firm',
      note: 'high',
    });
    expect(outputProblem(schema, written.replace('LOW', 'Mid'))).toMatch(/allowed values/);
    expect(outputProblem(object({ unit: { enum: ['mW', 'MW'] } }), '{"unit":"mw"}')).toMatch(
      /allowed values/,
    );
  });
});

it.each([{ speed: 'fast' }, { fallbacks: 'default' }])(
  '%j is refused with economy alone',
  async (request) => {
    await expect(freeze({ request }, true)).rejects.toThrow(/do not take "request\./);
    expect((await freeze({ request })).params).toMatchObject(request);
  },
);

it('compaction is frozen with instructions that forbid a tool call', async () => {
  const instructions = expect.stringContaining('Call no tool');
  expect((await freeze({ compaction: true })).compaction).toEqual({ triggerTokens: 150_000, instructions });
  expect((await freeze({ compaction: { triggerTokens: 60_000 } })).compaction).toEqual({
    triggerTokens: 60_000,
    instructions,
  });
});

it.each([
  ['chart.jpg', PNG, 'image/png'],
  ['chart', PNG, 'image/png'],
  ['paper.txt', Buffer.from('%PDF-1.7'), 'application/pdf'],
  ['notes.txt', Buffer.from('GIFTS for the team'), 'text/plain'],
])('the attachment %s has the type of its bytes', async (name, content, type) => {
  expect((await attachmentBlock(name, content, true)).source.media_type).toBe(type);
});

it('a duration is understood whole, or not at all', () => {
  const valid = {
    '90s': 90e3,
    '1h30m': 54e5,
    '1 Hour, 30 minutes': 54e5,
    '1h and 30m': 54e5,
    '.5s': 500,
    '1,500 milliseconds': 1500,
    '2 wks': 12096e5,
    PT10M: 6e5,
  };
  for (const [text, ms] of Object.entries(valid)) expect([text, parseDuration(text)]).toEqual([text, ms]);
  for (const text of ['10 minuts 30s', '30', '1h 30', '1,5h', '-5m', 'about 5m', '', '11y', '1constructor'])
    expect([text, parseDuration(text)]).toEqual([text, undefined]);
});
