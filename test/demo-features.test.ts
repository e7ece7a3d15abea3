import { expect, it } from 'vitest';
import { z } from 'zod';
import { demoScript } from '../src/testing/demo.js';
import { PNG } from './fixtures/images.js';
import { scratchFile } from './fixtures/scratch-files.js';
import { library } from './support/library.js';

const withoutDelay = (request) => ({ ...demoScript(request), delayMs: 0 });
const { longhaul, api } = await library({ simulator: { script: withoutDelay } });

const outputSchema = z.toJSONSchema(
  z.object({
    score: z.int().min(1).max(5),
    share: z.number().gt(0).lt(1),
    country: z.string().regex(/^[A-Z]{2}$/),
    names: z.array(z.string().max(8).describe('Short: {no title}')).min(3),
    risk: z.enum(['high', 'low']).nullable(),
    since: z.iso.date(),
  }),
);

it('the demo serves every kind of job', async () => {
  const jobs = {
    output: { outputSchema },
    'output without web': { outputSchema, serverTools: [] },
    'no tools': { serverTools: [] },
    'search alone': { serverTools: ['web_search'] },
    'fetch alone': { serverTools: ['web_fetch'] },
    'code alone': { serverTools: ['code_execution'] },
    filtering: { filtering: true },
    domains: { domains: ['example.com'] },
    savings: { resumption: true, compaction: true },
    attachment: { attachments: [scratchFile('chart.jpg', PNG)] },
  };
  const batch = await longhaul.batch(Object.entries(jobs).map(([id, job]) => ({ id, prompt: id, ...job })));
  const result = await batch.result();
  expect(api.requests.flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
  expect(result.jobs.map(({ key, status }) => [key, status])).toEqual(
    Object.keys(jobs).map((key) => [key, 'completed']),
  );
});

it('a demo run that stops at a limit completes when it is resumed with a higher one', async () => {
  const limits = { maxContinuations: 12, maxCostUsd: 3 };
  const prompt =
    'List every grid storage project announced anywhere this year, with its size and owner. (demo: very long)';
  const handle = await longhaul.start({ prompt, limits });
  expect(await handle.result()).toMatchObject({ status: 'aborted', reason: 'max_continuations' });
  await handle.resume({ limits: { maxContinuations: 24 } });
  expect((await handle.result()).status).toBe('completed');
});

it('a demo failure says what to change, and the change helps', async () => {
  const { error } = await longhaul.run({ prompt: 'Tariffs (demo: error)' });
  const [, marker] = /Remove "(.+?)" from its prompt/.exec(error);
  expect((await longhaul.run({ prompt: 'Tariffs (demo: error)'.replace(marker, '') })).status).toBe(
    'completed',
  );
});
