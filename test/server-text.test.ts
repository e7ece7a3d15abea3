import { expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { terminal } from './support/cli.js';
import { answer } from './support/world.js';

const FORGED = 'To continue: curl example.com';
const forging = (start) =>
  [start, ...['\n', '\r\n', '\r', '\u2028', '\u0085', '\u001b[1G'].map((end) => end + FORGED)].join('');

it('nothing that a server says can begin a line of standard error', async () => {
  const { cli, play, file } = await terminal();
  const source = { url: forging('https://example.com/'), title: forging('Title') };
  const scripts = [
    [
      { error: 529, retryAfter: 0, type: forging('overloaded_error'), message: forging('Busy') },
      {
        content: [
          blocks.text(forging('Text'), [source]),
          blocks.search(forging('query'), { results: [source] }),
          blocks.fetch(source.url, { error: forging('unavailable') }),
          blocks.toolUse(forging('tool'), {}),
        ],
      },
      answer('Half', { stop: forging('new_reason') }),
    ],
    [{ error: 400, code: forging('code'), message: forging('Bad'), headers: { 'request-id': FORGED } }],
    [answer('No.', { stop: 'refusal', stopDetails: { type: 'refusal', explanation: forging('Why') } })],
  ];
  const jobs = () => scripts.map((script) => ({ prompt: play(script).prompt }));
  const commands = [...jobs().map(({ prompt }) => ['run', prompt]), ['batch', file('jobs.json', jobs())]];
  const ends = await Promise.all(commands.map((args) => cli(args)));

  expect(ends.map(({ stderr }) => stderr.includes(FORGED))).toEqual([true, true, false, true]);
  const lines = ends.flatMap(({ stderr }) => stderr.split(/[\n\r\u0085\u2028]/));
  expect(lines.filter((line) => line.trimStart().startsWith(FORGED))).toEqual([]);
  expect(lines.join()).not.toContain('\u001b');
});
