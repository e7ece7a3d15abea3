import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { readdir, rm, stat, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { StoreError } from '../src/core/errors.js';
import { folderStorage } from '../src/store/folder.js';
import { s3Storage } from '../src/store/s3.js';
import type { Storage } from '../src/store/storage.js';
import { named, startProxy } from './support/proxy.js';
import { hasSeaweed, type Seaweed, startSeaweed } from './support/seaweed.js';

const scratch = mkdtempSync(join(tmpdir(), 'longhaul-storage-'));
const newFolder = () => join(scratch, randomUUID());
const bytes = (text: string) => Buffer.from(text);
afterAll(() => rm(scratch, { recursive: true }));

async function filled(storage: Storage, keys: string[]) {
  const limit = pLimit(16);
  await Promise.all(keys.map((key) => limit(() => storage.create(key, bytes(key)))));
  return storage;
}

async function expectStoreError(operation: Promise<unknown>, message: RegExp) {
  await expect(operation).rejects.toBeInstanceOf(StoreError);
  await expect(operation).rejects.toThrow(message);
}

function keepsTheContract(open: () => Storage) {
  it('keeps the first write to a key', async () => {
    const storage = open();
    expect(await storage.create('runs/a/1', bytes('first'))).toBe(true);
    expect(await storage.create('runs/a/1', bytes('second'))).toBe(false);
    expect(await storage.create('runs/a/1', bytes('first'))).toBe(false);
    expect(await storage.read('runs/a/1')).toEqual(bytes('first'));
  });

  it('tells an empty object from a missing one', async () => {
    const storage = open();
    await storage.create('empty', bytes(''));
    expect(await storage.read('empty')).toEqual(bytes(''));
    expect(await storage.read('runs/missing')).toBeUndefined();
    expect(await storage.list('runs')).toEqual([]);
  });

  it('lets exactly one of racing writers win', async () => {
    const storage = open();
    const writers = ['a', 'b', 'c'];
    await Promise.all(
      ['race/1', 'race/2', 'race/3', 'race/4'].map(async (key) => {
        const won = await Promise.all(writers.map((writer) => storage.create(key, bytes(writer))));
        expect(writers.filter((_, index) => won[index])).toEqual([String(await storage.read(key))]);
      }),
    );
  });

  it('shows a big object whole or not at all', async () => {
    const storage = open();
    const content = randomBytes(20 * 2 ** 20);
    const written = storage.create('big', content);
    const firstSight = await vi.waitUntil(() => storage.read('big'), { interval: 2, timeout: 30_000 });
    expect(firstSight.equals(content)).toBe(true);
    expect(await written).toBe(true);
  });

  it('lists what is directly inside a folder, sorted, and nothing of its neighbours', async () => {
    const storage = await filled(open(), [
      'runs/ab/9',
      'runs/a/2',
      'runs/a/1',
      'runs/a/deep/3',
      'runs/a-b/8',
    ]);
    expect(await storage.list('')).toEqual(['runs']);
    expect(await storage.list('runs')).toEqual(['a', 'a-b', 'ab']);
    expect(await storage.list('runs/a')).toEqual(['1', '2', 'deep']);
  });

  it('takes keys literally', async () => {
    const names = ['%2F', '%41', '100%', 'A', 'a b', 'a%20b', 'a&b=c#d', 'a+b', 'é'];
    const keys = names.map((name) => `runs/${name}/${name}`);
    const storage = await filled(open(), keys);
    expect(await storage.list('runs')).toEqual(names);
    expect(await storage.list('runs/a%20b')).toEqual(['a%20b']);
    expect(await Promise.all(keys.map((key) => storage.read(key)))).toEqual(keys.map(bytes));

    await storage.remove('runs/a%20b');
    expect(await storage.read('runs/a%20b/a%20b')).toBeUndefined();
    expect(await storage.list('runs/a b')).toEqual(['a b']);
  });

  it('lists and removes more than a thousand objects', async () => {
    const names = Array.from({ length: 1010 }, (_, index) => String(index).padStart(4, '0'));
    const keys = names.map((name) => `log/${name}`);
    const storage = await filled(open(), keys);
    expect(await storage.list('log')).toEqual(names);
    await storage.remove('log');
    expect(await storage.list('log')).toEqual([]);
  });

  it('removes a folder with all below it, spares its neighbours and frees its keys', async () => {
    const storage = await filled(open(), ['runs/a/1', 'runs/a/deep/2', 'runs/ab/1']);
    await storage.remove('runs/a');
    await storage.remove('runs/missing');
    expect(await storage.list('runs')).toEqual(['ab']);
    expect(await storage.read('runs/a/deep/2')).toBeUndefined();
    expect(await storage.read('runs/ab/1')).toEqual(bytes('runs/ab/1'));
    expect(await storage.create('runs/a/1', bytes('again'))).toBe(true);
  });
}

describe('folder storage', () => {
  keepsTheContract(() => folderStorage(newFolder()));

  it.skipIf(process.platform === 'win32')('keeps files private to their owner', async () => {
    const root = newFolder();
    await filled(folderStorage(root), ['runs/1']);
    const stats = await Promise.all(['', 'runs', 'runs/1'].map((path) => stat(join(root, path))));
    expect(stats.map(({ mode }) => mode & 0o777)).toEqual([0o700, 0o700, 0o600]);
  });

  it('leaves no draft behind after a lost race', async () => {
    const root = newFolder();
    await filled(folderStorage(root), ['1', '1']);
    expect(await readdir(root)).toEqual(['1']);
  });

  it('says what to do when it cannot write', async () => {
    const root = newFolder();
    await writeFile(root, 'a file, not a folder');
    await expectStoreError(folderStorage(root).create('runs/1', bytes('x')), /Cannot write.*LONGHAUL_STORE/);
  });
});

if (!hasSeaweed) console.warn('Skipping the tests on a real S3 service: SeaweedFS (weed) is not on PATH.');

describe.skipIf(!hasSeaweed)('S3 storage on SeaweedFS', () => {
  let seaweed: Seaweed;
  beforeAll(async () => {
    seaweed = await startSeaweed();
    return seaweed.stop;
  });

  keepsTheContract(() => s3Storage(`${seaweed.url}/${randomUUID()}`, seaweed.config));

  it("needs nothing but AWS's standard variables, even for an endpoint with a host name", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
    const env = {
      ...seaweed.env,
      HOME: scratch,
      AWS_REGION: undefined,
      AWS_ENDPOINT_URL: seaweed.env.AWS_ENDPOINT_URL.replace('127.0.0.1', 'localhost'),
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    await filled(s3Storage(`${seaweed.url}/`), ['from-env']);
    expect(await s3Storage(seaweed.url, seaweed.config).read('from-env')).toEqual(bytes('from-env'));
  });

  it('goes through the proxy', async () => {
    const proxy = await startProxy();
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const [name, value] of Object.entries({ http_proxy: proxy.url, no_proxy: '', NO_PROXY: '' }))
      vi.stubEnv(name, value);
    const endpoint = named(seaweed.env.AWS_ENDPOINT_URL, 's3.test');
    const storage = s3Storage(`${seaweed.url}/${randomUUID()}`, { ...seaweed.config, endpoint });
    const large = Buffer.alloc(3e6, 'x');
    expect([await storage.create("a b's/é", large), await storage.create("a b's/é", large)]).toEqual([
      true,
      false,
    ]);
    expect([await storage.list("a b's"), (await storage.read("a b's/é")).length]).toEqual([['é'], 3e6]);
    await storage.remove("a b's");
    expect([await storage.read("a b's/é"), await storage.list('')]).toEqual([undefined, []]);
    expect(new Set(proxy.hosts)).toEqual(new Set(['s3.test']));
  });

  it('does not take a missing bucket for an empty store', async () => {
    const storage = s3Storage('s3://no-such-bucket', seaweed.config);
    await expectStoreError(storage.read('key'), /s3:\/\/no-such-bucket.*Create the bucket/);
    await expectStoreError(storage.list('runs'), /Create the bucket/);
  });

  it('says so when the credentials are wrong', async () => {
    const credentials = { accessKeyId: 'wrong', secretAccessKey: 'wrong' };
    const storage = s3Storage(seaweed.url, { ...seaweed.config, credentials });
    await expectStoreError(storage.create('key', bytes('x')), /Check that the AWS credentials are valid/);
  });
});

describe('S3 storage on a faulty service', () => {
  async function storageOn(listener: RequestListener, { probeStatuses = [200, 412] } = {}) {
    let probing = false;
    const server = createServer((request, response) => {
      request.resume().on('end', () => {
        const isProbe = request.url.includes('probe-') || (request.method === 'POST' && probing);
        probing = request.url.includes('probe-');
        if (isProbe) response.writeHead(request.method === 'PUT' ? probeStatuses.shift() : 200).end();
        else listener(request, response);
      });
    }).listen(0, '127.0.0.1');
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, 'listening');
    return s3Storage('s3://bucket', {
      endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
    });
  }

  it.each([
    { verdict: 200, won: true },
    { verdict: 412, won: false },
  ])('asks again after a conflict, until it hears $verdict', async ({ verdict, won }) => {
    const statuses = [409, 409, verdict];
    const storage = await storageOn((_, response) => response.writeHead(statuses.shift() ?? 200).end());
    expect(await storage.create('key', bytes('x'))).toBe(won);
    expect(statuses).toEqual([]);
  });

  it('writes no record to a service that ignores If-None-Match', async () => {
    const listener = vi.fn();
    const storage = await storageOn(listener, { probeStatuses: [200, 200, 200, 200] });
    for (const key of ['a', 'b'])
      await expectStoreError(storage.create(key, bytes('x')), /overwrote an object.*If-None-Match/);
    expect(listener).not.toHaveBeenCalled();
  });

  it('knows its own write when the reply to it was lost', async () => {
    let writer: string | undefined;
    const storage = await storageOn((request, response) => {
      if (writer) {
        response.writeHead(request.method === 'PUT' ? 412 : 200, { 'x-amz-meta-writer': writer }).end();
      } else {
        writer = String(request.headers['x-amz-meta-writer']);
        response.destroy();
      }
    });
    expect(await storage.create('key', bytes('x'))).toBe(true);
  });

  it('fails a removal that left an object behind', async () => {
    const listing = '<ListBucketResult><Contents><Key>runs/1</Key></Contents></ListBucketResult>';
    const refusal = '<DeleteResult><Error><Key>runs/1</Key><Code>AccessDenied</Code></Error></DeleteResult>';
    const storage = await storageOn(({ method }, response) =>
      response.end(method === 'GET' ? listing : refusal),
    );
    await expectStoreError(storage.remove('runs'), /Cannot delete.*runs\/1.*credentials/);
  });

  it('says what to check when the service does not answer', async () => {
    const storage = await storageOn((_, response) => response.destroy());
    await expectStoreError(storage.read('key'), /Cannot read.*AWS_ENDPOINT_URL/);
  });

  it('refuses a URL without a bucket', () => {
    expect(() => s3Storage('s3:///prefix')).toThrow(/s3:\/\/bucket\/prefix/);
  });
});
