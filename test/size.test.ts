import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { encodeRequest } from '../src/claude/encode.js';
import { blocks } from '../src/testing/index.js';
import { historiesOf, library, temporal } from './support/library.js';
import { answer, filesUnder } from './support/world.js';

const { start, store } = await library({ simulator: { keepBodies: false } });
const usage = { inputTokens: 3, outputTokens: 2, webSearchRequests: 0 };

it('keeps 100 segments of 200 KB in 3 KB of history each, and 1.15 times their size in the store', async () => {
  const big = {
    content: [
      blocks.text('Reading on. '.repeat(50)),
      blocks.search('a query of an ordinary length', { bytes: 200_000 }),
    ],
    stop: 'pause_turn',
    usage,
  };
  const { handle, requests } = await start(
    [...Array(99).fill(big), { ...big, content: [...big.content, blocks.text('Done.')], stop: 'end_turn' }],
    { limits: { maxContinuations: 99 } },
  );
  expect(await handle.result()).toMatchObject({ status: 'completed', segments: 100 });
  expect(requests().at(-1).bytes).toBeGreaterThan(99 * 200_000);

  expect((await temporal.workflow.getHandle(handle.id).describe()).historySize).toBeLessThanOrEqual(
    100 * 3000,
  );
  const stored = filesUnder(join(store, 'runs', handle.id)).reduce(
    (sum, path) => sum + statSync(path).size,
    0,
  );
  expect(stored).toBeLessThanOrEqual(1.15 * 100 * 200_000);
});

it('sends a large request as the same JSON that the SDK would', async () => {
  const params = {
    model: 'm',
    betas: ['sent-as-a-header'],
    messages: [
      { role: 'system', content: 'Plain "text"' },
      {
        role: 'user',
        content: ['é'.repeat(9000), 'small', '🔋'.repeat(9000)].map((text) => ({ type: 'text', text })),
      },
    ],
  };
  const { betas, ...body } = params;
  for (const pass of ['fresh', 'cached']) {
    expect(JSON.parse(Buffer.concat(encodeRequest(params))), pass).toEqual({ ...body, stream: true });
  }
});

it('takes a response that is larger than any payload Temporal allows', async () => {
  const { handle, requests } = await start([answer('long '.repeat(600_000))]);
  expect((await handle.result()).answer).toHaveLength(3_000_000);
  expect(requests()).toHaveLength(1);
});

it('carries limits and usage through continue-as-new for 2,000 segments', { timeout: 900_000 }, async () => {
  // Most are empty, because the simulator checks every earlier block of every request.
  const small = (_, index) => ({ content: index % 20 ? [] : [blocks.text('.')], stop: 'pause_turn', usage });
  const { handle, bill } = await start([...Array.from({ length: 1999 }, small), answer('!', { usage })], {
    cache: 'none',
    limits: { maxContinuations: 1998 },
  });
  expect(await handle.result()).toMatchObject({
    status: 'aborted',
    reason: 'max_continuations',
    segments: 1999,
    usage: bill(),
  });
  expect((await historiesOf(handle.id)).length).toBeGreaterThanOrEqual(3);
  await handle.resume({ limits: { maxContinuations: 1999 } });
  expect(await handle.result()).toMatchObject({
    answer: `${'.'.repeat(100)}!`,
    segments: 2000,
    usage: { inputTokens: 6000, outputTokens: 4000 },
  });
});
