import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify as toCsv } from 'csv-stringify/sync';
import fc from 'fast-check';
import { afterAll, describe, expect, it } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { LonghaulError } from '../../src/core/errors.js';
import { checkBatch } from '../../src/jobs/batch.js';
import { fillPrompt, variablesIn } from '../../src/jobs/template.js';
import { readBatchFile } from '../../src/jobs/files/batch-file.js';
import { holds, textOf } from '../support/fuzz.js';

const folder = mkdtempSync(join(tmpdir(), 'longhaul-fuzz-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(extension, content, options) {
  const path = join(folder, `jobs.${extension}`);
  writeFileSync(path, content);
  return checkBatch(await readBatchFile(path, options));
}
const promptsOf = (jobs) => jobs.map(({ job, vars }) => fillPrompt(job.prompt, vars, 'today'));

/** A refusal is ours, names the file, and does not pass on the words of a programming error. */
async function expectJobsOrClearError(extension, content, options) {
  const outcome = await read(extension, content, options).catch((error) => error);
  if (Array.isArray(outcome)) return expect(outcome.length).toBeGreaterThan(0);
  if (!(outcome instanceof LonghaulError)) throw outcome;
  expect(outcome.message).toContain(`jobs.${extension}`);
  expect(outcome.message).not.toMatch(
    /\[object |Cannot read prop|is not a function|is not iterable|call stack/,
  );
}

const PUNCTUATION = [
  ...',;|\t\n"\'#:-{}[]&*!%@`\\?<> ',
  '\r\n',
  '""',
  ': ',
  '- ',
  '\n  ',
  '\u00a0',
  '\ufeff',
  '“',
];
const WORDS = [
  'a',
  'Oslo',
  '007',
  '1.10',
  '1e3',
  'true',
  'null',
  '~',
  '電池',
  '😀',
  '$&',
  '__proto__',
  'constructor',
];
const KEYS = [
  'prompt',
  'id',
  'vars',
  'jobs',
  'defaults',
  'limits',
  'maxCostUsd',
  'messages',
  'request',
  'model',
];
const MORE_KEYS = [
  'attachments',
  'outputSchema',
  'serverTools',
  'system',
  'row',
  'rowOrder',
  'check',
  'deep',
];
const SYNTAX = [
  '{{name}}',
  '{{prompt}}',
  '{{id}}',
  '{{date}}',
  '{{x?}}',
  'name',
  'sep=',
  '---\n',
  '```\n',
  '&a ',
  '*a',
];
const TAGS = [
  '<<: ',
  '!!binary ',
  '!!set ',
  '!!omap ',
  '!!timestamp ',
  '!!pairs ',
  '? ',
  '|\n ',
  '.inf',
  '.nan',
];

const soup = textOf([...PUNCTUATION, ...WORDS, ...KEYS, ...MORE_KEYS, ...SYNTAX, ...TAGS], 30);
/** A cell is trimmed, and a line ending in it becomes `\n`. */
const cell = textOf([...PUNCTUATION.filter((piece) => !/[\r{]/.test(piece)), ...WORDS], 8).map(
  (text) => `x${text}y`,
);
const cells = fc.array(fc.record({ name: cell, note: cell }), { minLength: 1, maxLength: 4 });
const options = fc.record(
  {
    template: fc.constantFrom('{{name}}', 'On {{prompt}}', '{{id}} {{x?}}', 'Fixed'),
    key: fc.constantFrom('name', 'id'),
  },
  { requiredKeys: [] },
);

const WRITERS = {
  csv: (rows, delimiter = ',') => toCsv(rows, { header: true, delimiter }),
  jsonl: (rows) => rows.map((row) => JSON.stringify(row)).join('\n'),
  json: (rows) => JSON.stringify(rows, null, 1),
  yaml: (rows) => toYaml(rows),
  txt: (rows) => rows.map((row) => row.prompt).join('\n'),
};
const extension = fc.constantFrom(...Object.keys(WRITERS));

describe('a batch file', () => {
  it('gives back what a library wrote into it, however it was saved', () =>
    holds(
      [extension, cells, fc.constantFrom(',', ';', '\t'), fc.boolean(), fc.boolean()],
      async (format, rows, delimiter, hasMark, isWindows) => {
        const prompts = rows.map(({ name }) => (format === 'txt' ? name.replaceAll('\n', ' ') : name));
        const jobs = prompts.map((prompt, index) => ({ id: `00${index}`, prompt, system: rows[index].note }));
        const text = WRITERS[format](jobs, delimiter);
        const found = await read(
          format,
          (hasMark ? '\ufeff' : '') + text.replaceAll('\n', isWindows ? '\r\n' : '\n'),
        );
        expect(promptsOf(found)).toEqual(prompts);
        if (format !== 'txt') expect(found.map(({ key, job }) => ({ id: key, ...job }))).toMatchObject(jobs);
      },
    ));

  it('fills a template from its columns', () =>
    holds([fc.constantFrom('csv', 'jsonl'), cells], async (format, rows) => {
      const found = await read(format, WRITERS[format](rows), { template: '{{ Name }} / {{note}} {{date}}' });
      expect(promptsOf(found)).toEqual(rows.map(({ name, note }) => `${name} / ${note} today`));
    }));

  it('of any text or bytes gives jobs or a clear error', () =>
    holds(
      [extension, fc.oneof({ weight: 9, arbitrary: soup }, fc.uint8Array()), options],
      expectJobsOrClearError,
    ));

  it('that was sound until it was cut or typed into gives jobs or a clear error', () =>
    holds(
      [extension, cells, fc.nat(), fc.nat(8), textOf([...PUNCTUATION, ...SYNTAX, ...TAGS], 3), options],
      (format, rows, place, cut, typed, given) => {
        const jobs = rows.map(({ name, note }, id) => ({
          id,
          prompt: note,
          ...(format === 'csv' ? { name } : { vars: { name } }),
        }));
        const text = WRITERS[format](jobs);
        const at = place % text.length;
        return expectJobsOrClearError(format, text.slice(0, at) + typed + text.slice(at + cut), given);
      },
    ));

  const key = fc.constantFrom(
    ...KEYS,
    ...MORE_KEYS,
    'name',
    'type',
    'role',
    'content',
    'toString',
    '__proto__',
  );
  const { value, mapping } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 0, -1, 1e300, '', 'a', 'user', '{{name}}', '{{prompt}}'),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('mapping'),
    ),
    mapping: fc.dictionary(key, tie('value'), { maxKeys: 3 }),
  }));
  const job = fc.oneof(
    value,
    mapping.map((more) => ({ prompt: 'a', ...more })),
  );

  it('with values of the wrong type gives jobs or a clear error', () =>
    holds(
      [fc.constantFrom('yaml', 'jsonl'), fc.array(job, { maxLength: 2 }), fc.option(mapping), options],
      (format, jobs, defaults, given) =>
        expectJobsOrClearError(
          format,
          WRITERS[format](format === 'yaml' && defaults ? { defaults, jobs } : jobs),
          given,
        ),
    ));

  // A parser that is quadratic, or that recurses, would not get through these.
  const LONG = 500_000;
  it.each([
    ['a long number', 'csv', `prompt,maxContinuations\na,${'1'.repeat(LONG)}x`],
    ['a long gap in a price', 'csv', `prompt,max cost\na,1${' '.repeat(LONG)}x`],
    ['many equal titles', 'csv', `prompt${',a'.repeat(45_000)}\nx\ny\nz`],
    ['many quotes', 'csv', `prompt\n${'"'.repeat(LONG)}x`],
    ['many braces', 'txt', '{{'.repeat(LONG)],
    ['deep lists', 'jsonl', `{"prompt":"a","note":${'['.repeat(LONG)}${']'.repeat(LONG)}}`],
    ['deep lists', 'yaml', '['.repeat(LONG)],
  ])('with %s (%s) gives jobs or a clear error', (_, format, text) => expectJobsOrClearError(format, text));
});

describe('a template', () => {
  const plain = textOf([...WORDS, ' ', '\n', '}', '{ ', '$1', '?'], 5);
  const anyValue = textOf([...WORDS, ...SYNTAX, '{{', '}}', "$'"], 5);
  const name = fc.constantFrom('city', 'constructor', 'toString', '会社', 'max cost');

  it('puts each value in its place, as it stands', () =>
    holds([fc.array(fc.tuple(plain, name)), fc.func(anyValue)], (parts, valueOf) => {
      const template = parts.map(([text, each]) => `${text}{{${each}}}`).join('');
      const vars = Object.fromEntries(parts.map(([, each]) => [each, valueOf(each)]));
      expect(variablesIn(template)).toEqual(parts.map(([, each]) => each));
      expect(fillPrompt(template, vars, 'today')).toBe(
        parts.map(([text, each]) => text + vars[each]).join(''),
      );
    }));

  it('of any text is left alone where there is nothing to fill it with', () =>
    holds([textOf([...PUNCTUATION, ...WORDS, '{{', '}}', 'toString'], 20)], (text) => {
      expect(fillPrompt(text, undefined, 'today')).toBe(text);
    }));
});
