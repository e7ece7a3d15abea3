import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { demoScript } from '../src/testing/demo.js';
import { blocks } from '../src/testing/index.js';
import { claimsIn, json, verdictsFor } from './support/checks.js';
import { terminal } from './support/cli.js';
import { kindOf, reportFrom } from './support/deep.js';
import { exec } from './support/examples.js';
import { answer, call, tempFolder } from './support/world.js';

const { cases } = JSON.parse(readFileSync('scripts/live/claims.json', 'utf8'));
const PAGE = 'Node.js is a JavaScript runtime.';
const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index).join(' ');

/** What a model would do for each of the live checks. */
function model(request) {
  const { prompt, body } = request;
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: ['Node.js', 'Deno'] });
  if (kind === 'write') return reportFrom(request);
  if (kind === 'verdicts') {
    const [claim] = claimsIn(request);
    const { verdict = 'supported', passage = PAGE } = cases.find((each) => each.claim === claim) ?? {};
    return verdictsFor(request, { [claim]: [verdict, passage] });
  }
  if (prompt.startsWith('Fetch')) {
    const page = blocks.fetch('https://nodejs.org/en/about', { title: 'About', text: PAGE });
    return {
      content: [page, blocks.text('It is a runtime.', [{ document: 0, title: 'About', quote: PAGE }])],
    };
  }
  const isFirst = body.messages.length === 1 && !body.resumption?.token;
  if (body.output_config?.format) return answer('{"product":42}');
  if (prompt.startsWith('Count'))
    return isFirst ? answer(numbers(1, 150), { cut: true }) : answer(` ${numbers(151, 300)}`);
  if (prompt.includes('get_code')) return isFirst ? call('get_code') : answer('The code is 7391.');
  return {
    content: [blocks.search('q'), blocks.text('42', [{ url: 'https://example.com', title: 'Example' }])],
  };
}

async function liveChecks(script, args) {
  const { env, api } = await terminal({}, { script });
  const { code = 0, stdout } = await exec(process.execPath, ['scripts/live-checks.js', ...args], {
    env,
  }).catch((error) => error);
  return {
    code,
    stdout,
    calls: api.calls.length,
    models: new Set(api.requests.map(({ body }) => body.model)),
  };
}

it('the live checks pass against the simulator', async () => {
  const { code, stdout, models } = await liveChecks(model, ['--yes']);
  expect(models).toEqual(new Set(['claude-haiku-5-5', 'claude-sonnet-5-6']));
  expect([stdout.match(/^\S+ +\w+/gm), code]).toEqual([
    'search default filtering cut tool output resumption compaction wrapUp economy ask deep fetched markdown checker'
      .split(' ')
      .map((name) => `ok     ${name}`),
    0,
  ]);
  expect(stdout).toContain(`agrees on ${cases.length} of ${cases.length}`);
});

it('they fail when the model does otherwise, and send nothing unless asked', async () => {
  expect(
    await liveChecks(
      () => answer('1 2 3'),
      ['--yes', 'cut', 'fetched', 'markdown', 'ask', 'deep', 'checker'],
    ),
  ).toMatchObject({
    code: 1,
    stdout: expect.not.stringMatching(/^ok/m),
  });
  expect(await liveChecks(model, [])).toMatchObject({ code: 2, calls: 0 });
});

it("they measure the checker on the user's own labelled claims", async () => {
  const file = join(tempFolder(), 'claims.jsonl');
  const lines = [
    { claim: 'It is a runtime.', page: PAGE, label: 'supported' },
    { claim: 'It is a database.', page: PAGE, label: 'not_supported' },
    { claim: 'It is 9 years old.', page: PAGE, label: 'partially_supported' },
  ];
  writeFileSync(file, lines.map((line) => JSON.stringify(line)).join('\r\n'));
  const args = ['--yes', 'checker', '--claims', file];
  expect((await liveChecks(model, args)).stdout).toContain(
    'supported claims approved: 1 of 1 (the model alone: 1); other claims approved: 1 of 2 (the model alone: 2)',
  );

  writeFileSync(file, '{"claim":"No page"}');
  expect(await liveChecks(model, args)).toMatchObject({ code: 2, calls: 0 });
});

it("they score a found list against the user's own", async () => {
  const file = join(tempFolder(), 'known.csv');
  writeFileSync(
    file,
    'name,country\r\nNORVANE CELLS AB,Sweden\r\nOrnvik Energi,Denmark\r\nNever Named,Malta\r\n',
  );
  const { code, stdout } = await liveChecks(demoScript, [
    '--yes',
    'list',
    '--list',
    file,
    '--find',
    'European makers',
  ]);
  expect(stdout).toContain('found 2 of your 3; missed: 1 (Never Named); not in your file: 5 (');
  expect(code).toBe(0);
});
