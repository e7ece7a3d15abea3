import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { readFileSync, renameSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { connect } from '../src/index.js';
import { openStore } from '../src/store/store.js';
import { eventually } from './support/cli.js';
import { library } from './support/library.js';
import { answer, filesUnder, gate, pause, tempFolder } from './support/world.js';

const { run, start, longhaul, store, env, play, notices } = await library();
const folderOf = ({ id }) => join(store, 'runs', id);

async function readToEnd(iterator) {
  while (!(await iterator.next()).done);
}

describe('the store', () => {
  it('that cannot be written is an error before any call', async () => {
    const file = join(tempFolder(), 'a-file');
    writeFileSync(file, '');
    const client = await connect({ env, store: file });
    await expect(client.start({ prompt: 'Hi' })).rejects.toThrow(
      /Cannot (read|write to) the store at .*LONGHAUL_STORE/,
    );
    await client.close();
  });

  it('that fails after a response has arrived is tried again, and the response is not bought twice', async () => {
    const held = gate();
    const { handle, requests } = await start([answer('Paid for.', { midStream: held.midStream })]);
    await held.reached;
    const problems = [];
    const listen = ({ problem }) => problem && problems.push(problem);
    subscribe('longhaul:live', listen);

    // A file in the folder's place stops even root from writing there.
    renameSync(folderOf(handle), `${folderOf(handle)}.away`);
    writeFileSync(folderOf(handle), '');
    held.open();
    await expect.poll(() => problems.at(-1)).toMatch(/Cannot write to the store .* held in memory/);
    unsubscribe('longhaul:live', listen);
    rmSync(folderOf(handle));
    renameSync(`${folderOf(handle)}.away`, folderOf(handle));

    expect(await handle.result()).toMatchObject({ answer: 'Paid for.', lost: { attempts: 0 } });
    expect(requests()).toHaveLength(1);
  });

  it.each([
    ['run', 'runs', (job) => longhaul.start(job), { answer: 'Paid for.' }],
    ['batch', 'batches', (job) => longhaul.batch([job]), { counts: { completed: 1 } }],
  ])(
    'that cannot be read for a while ends neither the wait for a %s nor its progress',
    async (_, kind, begin, ending) => {
      const held = gate();
      const { prompt, requests } = play([answer('Paid for.', { midStream: held.midStream })]);
      const handle = await begin({ prompt });
      const progress = handle.progress()[Symbol.asyncIterator]();
      await Promise.all([held.reached, progress.next()]);

      // A link to itself stops even root from reading there.
      const folder = join(store, kind, handle.id);
      renameSync(folder, `${folder}.away`);
      symlinkSync(folder, folder);
      const begunInOutage = handle.progress()[Symbol.asyncIterator]();
      const outcomes = Promise.allSettled([handle.result(), readToEnd(progress), readToEnd(begunInOutage)]);
      const notice = () => notices.find((message) => message.includes(folder));
      await Promise.race([outcomes, eventually(() => expect(notice()).toBeDefined())]);
      // Long enough for the progress to look again.
      await delay(1500);
      rmSync(folder);
      renameSync(`${folder}.away`, folder);
      held.open();

      expect(await outcomes).toMatchObject([
        { value: ending },
        { status: 'fulfilled' },
        { status: 'fulfilled' },
      ]);
      expect(notice()).toMatch(/Cannot read the store .* Still waiting\.$/);
      expect(requests()).toHaveLength(1);
    },
  );

  it('gives a place in a log to one writer, even if two write the same bytes', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const shared = await openStore(tempFolder());
    const claim = (log) => log.append(() => (log.length === 0 ? { type: 'tool_start' } : undefined));
    const won = await Promise.all([shared.run('race'), shared.run('race')].map(claim));
    expect(won.sort()).toEqual([false, true]);
  });

  it('is private to its user', async () => {
    await run([answer()]);
    expect([
      ...new Set(filesUnder(store).map((path) => statSync(path).mode & 0o777)),
      statSync(store).mode & 0o777,
    ]).toEqual([0o600, 0o700]);
  });

  it.each([
    [
      'newer',
      (path) => writeFileSync(path, readFileSync(path, 'utf8').replace(/"v":\d+/, '"v":99')),
      'format version 99',
    ],
    ['cut short', (path) => writeFileSync(path, '{"v":1,'), 'is not JSON'],
  ])('with a record that is %s names it, and still lists the other runs', async (_, damage, message) => {
    const [{ result }, healthy] = await Promise.all([run([answer()]), run([answer()])]);
    damage(filesUnder(folderOf(result)).sort().at(-1));
    await expect(longhaul.getRun(result.id)).rejects.toThrow(message);
    const listed = await longhaul.list();
    expect([result, healthy.result].map(({ id }) => listed.find((entry) => entry.id === id))).toMatchObject([
      { status: 'failed', reason: 'damaged', problem: expect.stringContaining(message) },
      { status: 'completed' },
    ]);
  });

  it('with a hole in a log refuses to go on, instead of paying again', async () => {
    const { result } = await run([pause(), answer()]);
    rmSync(join(folderOf(result), '000002.json'));
    await expect(longhaul.getRun(result.id)).rejects.toThrow('000002.json is missing');
  });
});
