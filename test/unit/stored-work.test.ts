import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { heartbeatIntervalOf } from '../../src/activities/heartbeat.js';
import { readConfig } from '../../src/config.js';
import { withRuns } from '../../src/core/log/batch.js';
import { planBatch, settingsFrom } from '../../src/lifecycle/batch-plan.js';
import { beginExecution } from '../../src/lifecycle/begin.js';
import { beginChild } from '../../src/lifecycle/children.js';
import { allowsPreviews } from '../../src/lifecycle/temporal/server.js';
import { listsOtherUsers } from '../../src/local/accounts.js';
import { openStore } from '../../src/store/store.js';

const home = mkdtempSync(join(tmpdir(), 'longhaul-unit-'));
afterAll(() => rmSync(home, { recursive: true }));
const store = await openStore(join(home, 'store'));

it('a workflow gets only the run that its batch or its parent names, within that job’s limit', async () => {
  const plan = await planBatch([{ prompt: 'One' }, { prompt: 'Two' }], {});
  const header = { type: 'batch', fingerprint: plan.fingerprint, title: '', date: '2030-01-01', jobs: 2 };
  const terms = { ...settingsFrom({}), manifest: 'm', resumed: false, first: 1 };
  const manifest = { ...plan, entries: withRuns('b', plan.fingerprint, plan.entries) };
  const start = { kind: 'batch', log: store.batch('b'), header, terms, manifest };
  await beginExecution(store, start, { token: 't', taskQueue: 'q' }, () => true);
  const begin = async (id, origin) => {
    const log = await store.run(id).sync();
    await beginChild(store, log, {
      id,
      execution: 't',
      taskQueue: 'q',
      origin: { ...origin, maxCostMicros: 1e12 },
    });
    return log.state;
  };

  await expect(begin('copy', { batch: 'b', index: 0 })).rejects.toThrow('has no job copy');
  await expect(begin('b.2', { batch: 'b', index: 1 })).rejects.toThrow('has no job b.2');
  expect((await begin('b.1', { batch: 'b', index: 0 })).execution.limits.maxCostUsd).toBe(5);
  await expect(begin('b.1.extra', { parent: 'b.1' })).rejects.toThrow('has no side run');
  expect(await store.ids('runs')).toEqual(['b.1']);
});

it('sealed text is unreadable, and opens only with its own store', async () => {
  const text = 'He said "Zanzibar"\n';
  const sealed = await store.sealedText.seal(text);
  expect(sealed).not.toMatch(/zanzibar/i);
  const again = await openStore(join(home, 'store'));
  expect(await again.sealedText.open({ errors: [`Failed: ${sealed}`] })).toEqual({
    errors: [`Failed: ${text}`],
  });
  expect(await (await openStore(join(home, 'other'))).sealedText.open(sealed)).toBe(sealed);
});

describe('a machine has other users', () => {
  const system = 'root:x:0:0::/root:/bin/bash\npostgres:x:114:120::/var/lib/postgresql:/bin/bash\n';
  const me = 'ada:x:1000:1000::/home/ada:/bin/zsh\nnobody:x:65534:65534::/:/bin/sh\n';
  it.for([
    ['not with services alone', system + me, false],
    [
      'not with an account that cannot log in',
      `${system}${me}ci:x:1001:1001::/home/ci:/usr/sbin/nologin\n`,
      false,
    ],
    ['with a second person', `${system}${me}bo:x:1001:1001::/home/bo:/bin/bash\n`, true],
    ['when its accounts come from a directory', system, true],
  ])('%s', ([, passwd, expected]) => expect(listsOtherUsers(passwd, 1000)).toBe(expected));
});

it('previews go to a server of the user’s own, unless the variable says otherwise', async () => {
  const allowed = (env) => allowsPreviews(readConfig({ home, env }));
  expect(await allowed({ TEMPORAL_ADDRESS: 'temporal.example:7233' })).toBe(true);
  expect(await allowed({ TEMPORAL_ADDRESS: 'temporal.example:7233', LONGHAUL_PREVIEW: 'false' })).toBe(false);
  expect(await allowed({ LONGHAUL_PREVIEW: 'true' })).toBe(true);
  expect(() => allowed({ LONGHAUL_PREVIEW: 'maybe' })).toThrow('true or false');
});

it.for([
  ['team.a1b2c.tmprl.cloud:7233', 10_000],
  ['us-east-1.aws.api.temporal.io:7233', 10_000],
  ['tmprl.cloud.example:7233', 500],
  ['', 500],
])('heartbeats to "%s" are %i ms apart, unless the user or the timeout says less', async ([address, ms]) => {
  const config = readConfig({ home, env: { TEMPORAL_ADDRESS: address } });
  expect(await heartbeatIntervalOf(config, 30_000)).toBe(ms);
  expect(await heartbeatIntervalOf(config, 4000)).toBe(Math.min(ms, 2000));
  expect(await heartbeatIntervalOf(config, 30_000, '1s')).toBe(1000);
});
