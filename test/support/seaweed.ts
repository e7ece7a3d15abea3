import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, open, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  CreateBucketCommand,
  ListBucketsCommand,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
} from '@aws-sdk/client-s3';
import getPort from 'get-port';
import pRetry from 'p-retry';
import which from 'which';

const HOST = '127.0.0.1';
const PARTS = ['master', 'volume', 'filer', 's3'];
const Bucket = 'longhaul-test';
const region = 'us-east-1';
const credentials = { accessKeyId: 'dummy-access-key', secretAccessKey: 'dummy-secret-key' };

export const hasSeaweed: boolean = which.sync('weed', { nothrow: true }) !== null;

export interface Seaweed {
  url: string;
  /** AWS's standard variables, for a child process. */
  env: Record<string, string>;
  config: S3ClientConfig;
  stop(): Promise<void>;
}

/** A real S3 service on loopback, with one bucket that is ready for writes. */
export async function startSeaweed(): Promise<Seaweed> {
  const folder = await mkdtemp(join(tmpdir(), 'longhaul-s3-'));
  const identity = {
    name: 'test',
    credentials: [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }],
    actions: ['Admin', 'Read', 'Write', 'List'],
  };
  await writeFile(join(folder, 's3.json'), JSON.stringify({ identities: [identity] }));

  const ports: Record<string, number> = {};
  for (const part of PARTS) {
    ports[`${part}.port`] = await getPort({ host: HOST });
    ports[`${part}.port.grpc`] = await getPort({ host: HOST });
  }
  const flags = {
    ...ports,
    ip: HOST,
    'ip.bind': HOST,
    dir: folder,
    s3: true,
    's3.config': join(folder, 's3.json'),
    's3.port.iceberg': 0,
    's3.localSocket': join(folder, 's3.sock'),
    'filer.localSocket': join(folder, 'filer.sock'),
    'master.telemetry': false,
    // Without peers there is no election to wait for.
    'master.peers': 'none',
    'master.volumeSizeLimitMB': 1024,
    'volume.max': 100,
    'volume.minFreeSpace': 0,
  };
  const log = await open(join(folder, 'log'), 'w');
  const weed = spawn(
    'weed',
    ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)],
    {
      cwd: folder,
      env: { PATH: process.env.PATH, HOME: folder, WEED_MASTER_VOLUME_GROWTH_COPY_1: '1' },
      stdio: ['ignore', log.fd, log.fd],
    },
  );
  const exited = once(weed, 'exit');
  await log.close();

  async function stop() {
    weed.kill('SIGKILL');
    await exited;
    // These sockets have a fixed place.
    const sockets = PARTS.map((part) => `/tmp/seaweedfs-${part}-grpc-${ports[`${part}.port.grpc`]}.sock`);
    await Promise.all([folder, ...sockets].map((path) => rm(path, { recursive: true, force: true })));
  }

  const endpoint = `http://${HOST}:${ports['s3.port']}`;
  const config = { endpoint, region, credentials };
  try {
    await pRetry(() => prepareBucket(config), {
      retries: 600,
      maxRetryTime: 80_000,
      factor: 1,
      minTimeout: 100,
      shouldRetry: () => weed.exitCode === null,
    });
  } catch (cause) {
    const output = await readFile(join(folder, 'log'), 'utf8');
    await stop();
    throw new Error(`SeaweedFS did not start:\n${output.slice(-2000)}`, { cause });
  }

  const env = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: region,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  return { url: `s3://${Bucket}/store`, env, config, stop };
}

/** A new server takes one write and then stalls for over ten seconds, which no test should have to sit out. */
async function prepareBucket(config: S3ClientConfig) {
  const client = new S3Client({ ...config, forcePathStyle: true, maxAttempts: 1 });
  try {
    const { Buckets } = await client.send(new ListBucketsCommand());
    if (!Buckets?.length) await client.send(new CreateBucketCommand({ Bucket }));
    for (const Key of [randomUUID(), randomUUID()]) {
      const put = new PutObjectCommand({ Bucket, Key, Body: 'x', IfNoneMatch: '*' });
      await client.send(put, { abortSignal: AbortSignal.timeout(1_000) });
    }
  } finally {
    client.destroy();
  }
}
