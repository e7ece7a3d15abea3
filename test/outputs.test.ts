import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { blocks } from '../src/testing/index.js';
import { library } from './support/library.js';
import { PNG } from './fixtures/images.js';
import { answer, pause, tempFolder } from './support/world.js';

const { run, start, longhaul, api } = await library();
const outputSchema = {
  type: 'object',
  properties: { price: { type: 'number', minimum: 0 } },
  required: ['price'],
};

describe('structured output', () => {
  it('with web tools is researched first, then formatted by one counted call', async () => {
    const source = { url: 'https://example.com/p', title: 'Prices' };
    const { result, bodies, bill } = await run(
      [pause(), { content: [blocks.text('It costs 3.', [source])] }, answer('{"price":3}')],
      { outputSchema },
    );
    expect(result).toMatchObject({
      status: 'completed',
      output: { price: 3 },
      answer: 'It costs 3.',
      sources: [source],
      segments: 3,
      usage: bill(),
    });
    expect(bodies.map((body) => [Boolean(body.tools), Boolean(body.output_config?.format)])).toEqual([
      [true, false],
      [true, false],
      [false, true],
    ]);
    expect(JSON.stringify(bodies[2].messages)).toContain('It costs 3.');
  });

  it('without them takes no extra call', async () => {
    const { result, bodies } = await run([answer('{"price":3}')], { outputSchema, serverTools: [] });
    expect(result).toMatchObject({ output: { price: 3 }, segments: 1 });
    expect(bodies[0].output_config.format.type).toBe('json_schema');
  });

  it('asks once more for a format that came back blank', async () => {
    const { result } = await run([answer('It costs 3.'), answer(''), answer('{"price":3}')], {
      outputSchema,
    });
    expect(result).toMatchObject({ status: 'completed', output: { price: 3 }, segments: 3 });
  });

  it.each(['{"price":-1}', '{"cost":3}', 'About three.'])(
    '%j is truncated as schema, and a resume formats again',
    async (json) => {
      const { result, handle } = await run([answer('It costs 3.'), answer(json), answer('{"price":3}')], {
        outputSchema,
      });
      expect(result).toMatchObject({
        status: 'truncated',
        reason: 'schema',
        partial: 'It costs 3.',
        warnings: [expect.stringContaining('does not match')],
      });
      expect(result).not.toHaveProperty('output');
      await handle.resume();
      expect(await handle.result()).toMatchObject({ status: 'completed', output: { price: 3 }, segments: 3 });
    },
  );

  it('that is cut is never joined into something that parses', async () => {
    const { result } = await run([answer('{"price":1', { cut: true }), answer('0}')], {
      outputSchema,
      serverTools: [],
    });
    expect(result).toMatchObject({ status: 'truncated', reason: 'max_tokens', segments: 1 });
  });

  it('takes a zod schema, with its transforms and refinements', async () => {
    const schema = z.object({
      day: z.string().transform((day) => new Date(day)),
      price: z.number().refine((price) => price !== 13),
    });
    const resultOf = async (price) =>
      (
        await run([answer(JSON.stringify({ day: '2026-01-02', price }))], {
          outputSchema: schema,
          serverTools: [],
        })
      ).result;
    expect((await resultOf(3)).output).toEqual({ day: new Date('2026-01-02'), price: 3 });
    expect(await resultOf(13)).toMatchObject({ status: 'truncated', reason: 'schema' });
  });
});

describe('attachments', () => {
  const file = (name, content) => {
    const path = join(tempFolder(), name);
    writeFileSync(path, content);
    return path;
  };

  it('are frozen with the job, and their content is part of its identity', async () => {
    const attachments = [
      file('notes.md', '\ufeffÜber notes'),
      file('Scan.PDF', '%PDF-1.7'),
      file('chart.jpg', PNG),
    ];
    const { result, handle, job, requests, bodies } = await run([pause(), answer()], {
      attachments,
      limits: { maxContinuations: 0 },
    });
    expect(bodies[0].messages[0].content).toMatchObject([
      {
        type: 'document',
        title: 'notes.md',
        source: { type: 'text', data: 'Über notes' },
        citations: { enabled: true },
      },
      { type: 'document', source: { media_type: 'application/pdf', data: btoa('%PDF-1.7') } },
      { type: 'image', source: { media_type: 'image/png' } },
      { type: 'text' },
    ]);
    writeFileSync(attachments[0], 'Edited since');
    await handle.resume({ limits: { maxContinuations: 1 } });
    await handle.result();
    expect(requests()[1].body.messages[0]).toEqual(bodies[0].messages[0]);
    expect((await longhaul.run(job)).id).not.toBe(result.id);
  });

  it.each([
    ['a missing file', () => join(tempFolder(), 'gone.txt'), 'no such file'],
    ['a folder', tempFolder, 'not a file'],
    ['an empty file', () => file('empty.txt', ''), 'is empty'],
    ['a binary file', () => file('sheet.xlsx', Buffer.from([0x50, 0x4b, 0xff, 0])), 'not UTF-8 text'],
    ['a large image', () => file('big.png', Buffer.concat([PNG, Buffer.alloc(5e6)])), 'larger than 5 MB'],
    ['a web page saved as a PDF', () => file('report.pdf', '<html>Sign in'), 'named .pdf but holds text'],
  ])('refuse %s', async (_, path, message) => {
    await expect(start([answer()], { attachments: [path()] })).rejects.toThrow(message);
  });
});

describe('files from code execution', () => {
  it('are saved with the run, and exported under names that stay in the folder', async () => {
    const names = ['chart.csv', '../../escape.txt', '/etc/cron.d/job', 'CHART.csv'];
    const fileIds = [
      ...names.map((name) => api.addFile({ name, content: `content of ${name}` })),
      'file_gone',
    ];
    const { result, handle } = await run(
      [{ content: [blocks.code('plot()', { fileIds }), blocks.text('Done.')] }],
      { serverTools: ['code_execution'] },
    );
    expect(result).toMatchObject({
      status: 'completed',
      files: names.map((name) => ({ name })),
      warnings: [expect.stringContaining('file_gone was not saved')],
    });

    const folder = join(tempFolder(), 'out');
    const paths = await handle.saveFiles(folder);
    expect(paths.map(dirname)).toEqual(names.map(() => folder));
    expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual(
      names.map((name) => `content of ${name}`),
    );
    expect(readdirSync(dirname(folder))).toEqual(['out']);
  });
});

describe('references', () => {
  it('keep a hostile title as text, and link only to the web', async () => {
    const sources = [
      { url: 'javascript:alert(1)', title: '![x](https://example.com/x.png)\n# Big' },
      { url: 'https://example.com/a b>', title: '<b>Ok</b>' },
    ];
    const { result } = await run([{ content: [blocks.text('Look!', sources)] }]);
    expect(result.markdown).toBe(
      'Look! [1][[2]](<https://example.com/a%20b%3E>)\n\n## Sources\n\n1. \\!\\[x\\](https://example.com/x.png) # Big\n2. [\\<b\\>Ok\\</b\\>](<https://example.com/a%20b%3E>)',
    );
  });
});
