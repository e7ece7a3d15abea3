import { expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { terminal } from './support/cli.js';
import { exec } from './support/examples.js';
import { answer, call } from './support/world.js';

const numbers = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index).join(' ');

/** What a model would do for each of the live checks. */
function model({ prompt, body }) {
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
  return { code, stdout, calls: api.calls.length };
}

it('the live checks pass against the simulator', async () => {
  const { code, stdout } = await liveChecks(model, ['--yes']);
  expect([stdout.match(/^\S+ +\w+/gm), code]).toEqual([
    'search filtering cut tool output resumption compaction wrapUp economy'
      .split(' ')
      .map((name) => `ok     ${name}`),
    0,
  ]);
});

it('they fail when the model does otherwise, and send nothing unless asked', async () => {
  expect(await liveChecks(() => answer('1 2 3'), ['--yes', 'cut'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('FAILED cut'),
  });
  expect(await liveChecks(model, [])).toMatchObject({ code: 2, calls: 0 });
});
