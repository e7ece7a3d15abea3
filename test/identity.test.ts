import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { WorkflowClient } from '@temporalio/client';
import getPort from 'get-port';
import { describe, expect, it, vi } from 'vitest';
import { connect } from '../src/index.js';
import { fingerprintOf, slugOf } from '../src/jobs/identity.js';
import { library, temporal } from './support/library.js';
import { answer, costing, gate, pause, tempFolder, uniqueId } from './support/world.js';

const { run, start, open, longhaul, notices, store, env, play } = await library();

function backdate(id, hours) {
  const path = join(store, 'runs', id, '000001.json');
  writeFileSync(
    path,
    JSON.stringify({
      ...JSON.parse(readFileSync(path, 'utf8')),
      at: new Date(Date.now() - hours * 3_600_000),
    }),
  );
}

describe('the same job again', () => {
  it('gets the stored answer, whatever its limits or economy, and says so', async () => {
    const { result, job, requests } = await run([answer()]);
    expect(result.id).toMatch(/^research-this-job-\w+-[0-9a-f]{8}$/);
    expect(await longhaul.run({ ...job, limits: { maxCostUsd: 1 } }, { economy: true })).toEqual(result);
    expect([requests().length, notices.at(-1)]).toEqual([1, expect.stringContaining('stored result')]);
  });

  it('is a new run with `again`, or after 12 hours, unless it has the given id', async () => {
    const { result, job } = await run([answer()]);
    const second = await longhaul.run(job, { again: true });
    backdate(second.id, 11.9);
    expect((await longhaul.run(job)).id).toBe(second.id);
    backdate(second.id, 12.1);
    expect(new Set([result.id, second.id, (await longhaul.run(job)).id]).size).toBe(3);
    expect(await longhaul.run(job, { id: second.id })).toEqual(second);
  });

  it('names an unfinished run that it leaves behind', async () => {
    const { result, job } = await run([pause(), answer()], { limits: { maxContinuations: 0 } });
    await longhaul.run(job, { again: true });
    expect(notices).toContainEqual(expect.stringMatching(`unfinished .* longhaul resume ${result.id}$`));
  });

  it('joins a live run, from any number of clients at once', async () => {
    const held = gate();
    const { prompt, requests } = play([answer('Shared.', { midStream: held.midStream })]);
    const clients = await Promise.all([open(), open()]);
    const handles = await Promise.all([longhaul, ...clients].map((client) => client.start({ prompt })));
    await held.reached;
    held.open();
    const [first, ...others] = await Promise.all(handles.map((handle) => handle.result()));
    expect([others, requests().length]).toEqual([[first, first], 1]);
  });

  it('continues an aborted run only when the limits now allow', async () => {
    const { result, job, requests } = await run([pause(costing(1)), answer('Done.', costing(1))], {
      limits: { maxCostUsd: 1 },
    });
    expect(await longhaul.run(job)).toEqual(result);
    expect(notices.at(-1)).toContain('Raise --max-cost');
    expect(await longhaul.run({ ...job, limits: { maxCostUsd: 2 } })).toMatchObject({
      id: result.id,
      status: 'completed',
      costUsd: 2,
    });
    expect(requests()).toHaveLength(2);
  });

  it('tries a failed run again', async () => {
    const { result, job } = await run([pause(), { error: 402 }, answer()]);
    expect([result.status, (await longhaul.run(job)).segments]).toEqual(['failed', 2]);
  });

  it('leaves a truncated run to `resume`, which buys one more try', async () => {
    const { result, job, handle } = await run(
      [answer('One ', { cut: true }), answer('two ', { cut: true }), answer('three.')],
      { onMaxTokens: 'stop' },
    );
    expect(await longhaul.run(job)).toEqual(result);
    await handle.resume();
    expect(await handle.result()).toMatchObject({ status: 'truncated', partial: 'One two ' });
    await handle.resume();
    expect((await handle.result()).answer).toBe('One two three.');
  });
});

describe('resume', () => {
  it('keeps the limits that are not given', async () => {
    const { handle } = await run([pause(costing(1))], { limits: { maxContinuations: 0, maxCostUsd: 2 } });
    expect((await handle.details()).nextCommand).toBe(`longhaul resume ${handle.id} --max-continuations 2`);
    await handle.resume({ limits: { maxContinuations: 9 } });
    expect(await handle.result()).toMatchObject({ reason: 'max_cost', segments: 2 });
  });

  it('says why it cannot help', async () => {
    const { handle, requests } = await run([answer('Full', { stop: 'model_context_window_exceeded' })]);
    await handle.resume();
    expect([requests().length, notices.at(-1), (await handle.details()).nextCommand]).toEqual([
      1,
      expect.stringContaining('fills the context window'),
      null,
    ]);
  });

  it('takes over a run whose client was closed, in the same process', async () => {
    const held = gate();
    const { prompt, requests } = play([pause({ midStream: held.midStream }), answer()]);
    const first = await open();
    const { id } = await first.start({ prompt });
    await held.reached;
    await Promise.all([first.close(), new Promise((resolve) => setTimeout(resolve, 200)).then(held.open)]);
    expect((await longhaul.list({ status: 'interrupted' })).map((overview) => overview.id)).toEqual([id]);
    expect(await longhaul.run({ prompt })).toMatchObject({ id, status: 'completed', lost: { attempts: 0 } });
    expect(requests()).toHaveLength(2);
  });

  it('names an unexpected error as what it is, while it follows a run', async () => {
    const held = gate();
    const { handle } = await start([answer('x', { midStream: held.midStream })]);
    await held.reached;
    const broken = vi.spyOn(WorkflowClient.prototype, 'getHandle').mockImplementation(() => ({}));
    await expect(handle.result().finally(() => broken.mockRestore())).rejects.toThrow(TypeError);
    held.open();
    expect((await handle.result()).status).toBe('completed');
  });

  it('follows a workflow that someone terminated', async () => {
    const { handle, requests } = await start([answer('x', { fault: 'pings' }), answer()]);
    await expect.poll(() => requests().length).toBe(1);
    await temporal.workflow.getHandle(handle.id).terminate();
    expect((await handle.result()).status).toBe('cancelled');
    await handle.resume();
    expect((await handle.result()).status).toBe('completed');
  });
});

describe('the store', () => {
  it('can be read while Temporal does not answer', async () => {
    const settings = { env, store: tempFolder(), onNotice: (message) => notices.push(message) };
    const online = await connect(settings);
    const { id } = await online.start({ prompt: 'Hi' }, { taskQueue: uniqueId('nobody') });
    await online.close();

    const offline = await connect({ ...settings, env: { TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` } });
    expect(await offline.list()).toMatchObject([{ id, status: 'interrupted' }]);
    expect(await (await offline.getRun(id)).details()).toMatchObject({ status: 'interrupted' });
    expect(notices.at(-1)).toMatch(/may be running. Cannot reach/);
    await offline.close();
  });
});

describe('an id', () => {
  it('stands for one job', async () => {
    const id = uniqueId('named');
    const { job } = await run([answer()], {}, { id });
    await expect(longhaul.start({ ...job, model: 'claude-opus-5-6' }, { id })).rejects.toThrow(
      'belongs to a different job',
    );
    await expect(longhaul.start(job, { id, again: true })).rejects.toThrow('give a new id');
    await expect(longhaul.batch([job], { id })).rejects.toThrow('belongs to a run');
  });

  it.each(['', '../up', 'a b', '-flag', 'x'.repeat(121)])('cannot be %j', async (id) => {
    await expect(longhaul.start({ prompt: 'Hi' }, { id })).rejects.toThrow('cannot be an id');
  });

  it('never collides between two stores on one server', async () => {
    const other = await connect({ env, store: tempFolder() });
    const held = gate();
    const id = uniqueId('taken');
    const { handle, job } = await start([answer('Mine.', { midStream: held.midStream })], {}, { id });
    await expect(other.start(job, { id })).rejects.toThrow('this store does not know it');
    held.open();
    expect((await handle.result()).answer).toBe('Mine.');
    const [ours, theirs] = await Promise.all([
      longhaul.start(job),
      other.start(job, { taskQueue: uniqueId('nobody') }),
    ]);
    expect(ours.id).not.toBe(theirs.id);
    await Promise.all([ours.result(), theirs.cancel()]).finally(() => other.close());
  });

  it('is made of words in a way that no release may change', () => {
    expect(slugOf('Ørsted, Łódź & Straße №1: one word more')).toBe('orsted-lodz-strasse-no1-one');
  });

  it('is found by a fingerprint that no release may change', () => {
    const job = { prompt: 'Hi', request: { a: 1, b: 2 } };
    expect(fingerprintOf([job], '/tools.js')).toBe('67ef933460c8cc713427c6a2c3656740');
    expect(
      fingerprintOf([{ request: { b: 2, a: 1 }, limits: { maxCostUsd: 1 }, prompt: 'Hi' }], '/tools.js'),
    ).toBe(fingerprintOf([job], '/tools.js'));
  });
});
