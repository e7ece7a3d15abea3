import { join } from 'node:path';
import { expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { webhook } from './support/batches.js';
import { json, urlToRead, verdictsFor } from './support/checks.js';
import { kindOf, reportFrom } from './support/deep.js';
import { library } from './support/library.js';
import { tempFolder, uniqueId } from './support/world.js';

const QUOTE = 'The plant employs forty people.';
const PAGE = { url: 'https://example.com/plant', title: 'Plant', quote: QUOTE };

function script(request) {
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: ['A'] });
  if (kind === 'gaps') return json({ questions: [] });
  if (kind === 'write') return reportFrom(request);
  if (kind === 'changed') return json({ changed: true, summary: 'It has grown.' });
  if (kind === 'verdicts') return verdictsFor(request, { 'Finding 1.': ['contradicted', QUOTE] });
  return {
    content: [
      blocks.fetch(PAGE.url, { title: PAGE.title, text: QUOTE }),
      blocks.text('It has 40 staff.', [PAGE]),
    ],
  };
}
const { longhaul, api } = await library({ simulator: { script } });
const jobsOf = (...settings) => settings.map((deep) => ({ prompt: uniqueId('Survey'), deep }));

it('checks a question about a batch or a deep run against the pages that its research stored', async () => {
  const { id, jobs } = await (await longhaul.batch(jobsOf(true, false))).result();
  for (const asked of [id, jobs[0].id]) {
    const { claims } = await (await longhaul.ask(asked, 'How many staff?', { check: true })).result();
    expect(claims).toMatchObject([{ verdict: 'contradicted', passage: QUOTE }]);
  }
  expect(api.requests.filter(urlToRead)).toEqual([]);
});

it('lets the plan of one job wait for review while the others go on', async () => {
  const handle = await longhaul.batch(jobsOf({ reviewPlan: true }, true));
  const { jobs } = await handle.result();
  expect(jobs.map(({ status }) => status)).toEqual(['needs_approval', 'completed']);
  const waiting = await longhaul.getRun(jobs[0].id);
  await waiting.approve().then(waiting.result);
  expect((await (await longhaul.getBatch(handle.id)).result()).counts).toEqual({ completed: 2 });
});

it('compares a deep report with that of the night before, and tells the webhook what is disputed', async () => {
  const [jobs, file, hook] = [jobsOf(true), join(tempFolder(), 'watch.csv'), await webhook()];
  await (await longhaul.batch(jobs, { file })).result();
  const second = await longhaul.batch([{ ...jobs[0], check: true }], {
    file,
    since: 'last',
    webhook: hook.url,
  });
  expect((await second.result()).jobs).toMatchObject([{ status: 'completed', change: 'changed' }]);
  expect(hook.posts[0].text).toContain(`"Finding 1." The source: "${QUOTE}"`);
});
