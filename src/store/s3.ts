import { randomUUID } from 'node:crypto';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  HeadObjectCommand,
  NoSuchKey,
  paginateListObjectsV2,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import pRetry from 'p-retry';
import { codeOf, messageOf, StoreError } from '../core/errors.js';
import { hasProxy } from '../proxy.js';
import { handlerWithProxy } from './s3-proxy.js';
import type { Storage } from './storage.js';

const SILENCE_MS = 60_000;

/** Storage under `s3://bucket/prefix`, on any service that honours `If-None-Match: *`. */
export function s3Storage(url: string, clientConfig: S3ClientConfig = {}): Storage {
  const [, Bucket, path = ''] = /^s3:\/\/([\w.-]+)(?:\/(.*))?$/.exec(url) ?? [];
  if (!Bucket) throw new StoreError(`${url} names no bucket. Set LONGHAUL_STORE to s3://bucket/prefix.`);
  const root = asPrefix(path);
  const client = new S3Client({ ...defaults(clientConfig), ...clientConfig });

  async function create(key: string, Body: Buffer): Promise<boolean> {
    const object = { Bucket, Key: root + key };
    const writer = randomUUID();
    const put = new PutObjectCommand({ ...object, Body, IfNoneMatch: '*', Metadata: { writer } });
    try {
      // A 409 says that another write is under way, and not yet who won.
      await pRetry(() => client.send(put), {
        retries: 6,
        minTimeout: 50,
        randomize: true,
        shouldRetry: ({ error }) => statusOf(error) === 409,
      });
      return true;
    } catch (error) {
      if (statusOf(error) !== 412) throw error;
      // The client repeats a request whose reply was lost, so the object in our way may be our own.
      const { Metadata } = await client.send(new HeadObjectCommand(object));
      return Metadata?.writer === writer;
    }
  }

  /** A service that ignores the condition lets two workers buy the same response, and overwrite each other. */
  async function probe(): Promise<void> {
    const key = `probe-${randomUUID()}`;
    await create(key, Buffer.from('first'));
    const overwrote = await create(key, Buffer.from('second'));
    // A worker need not have the right to delete.
    await deleteObjects([root + key]).catch(() => undefined);
    if (overwrote) throw Object.assign(new Error('it overwrote an object'), { name: 'ConditionIgnored' });
  }

  // Nothing is spent before something is written, so the first write waits for the probe.
  let probed: Promise<void> | undefined;
  async function createOnceProbed(key: string, content: Buffer): Promise<boolean> {
    await (probed ??= probe().catch((error: unknown) => {
      probed = undefined;
      throw error;
    }));
    return create(key, content);
  }

  async function read(key: string): Promise<Buffer | undefined> {
    try {
      const { Body } = await client.send(new GetObjectCommand({ Bucket, Key: root + key }));
      return Buffer.from((await Body?.transformToByteArray()) ?? []);
    } catch (error) {
      if (error instanceof NoSuchKey) return undefined;
      throw error;
    }
  }

  async function* pages(Prefix: string): AsyncGenerator<{ objects: string[]; folders: string[] }> {
    for await (const page of paginateListObjectsV2({ client }, { Bucket, Prefix, Delimiter: '/' })) {
      yield {
        objects: (page.Contents ?? []).flatMap((object) => object.Key ?? []),
        folders: (page.CommonPrefixes ?? []).flatMap((common) => common.Prefix ?? []),
      };
    }
  }

  async function list(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    for await (const { objects, folders } of pages(prefix)) keys.push(...objects, ...folders);
    const names = keys.map((key) => key.slice(prefix.length).replace(/\/$/, ''));
    // A folder made in a web console is an object with an empty name.
    return [...new Set(names)].filter(Boolean).sort();
  }

  async function remove(prefix: string): Promise<void> {
    for await (const { objects, folders } of pages(prefix)) {
      for (const folder of folders) await remove(folder);
      await deleteObjects(objects);
    }
    // Services that have real folders, such as SeaweedFS, would go on listing the empty one.
    if (prefix) await deleteObjects([prefix]);
  }

  async function deleteObjects(keys: string[]): Promise<void> {
    if (keys.length === 0) return;
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    const [failure] = (await client.send(new DeleteObjectsCommand({ Bucket, Delete }))).Errors ?? [];
    if (failure) {
      throw Object.assign(new Error([failure.Key, failure.Message].join(': ')), { name: failure.Code });
    }
  }

  function cannot(verb: string): (cause: unknown) => never {
    return (cause) => {
      const reason = messageOf(cause) || String(codeOf(cause));
      throw new StoreError(`Cannot ${verb} the store at ${url} (${reason}). ${adviceFor(cause)}`, { cause });
    };
  }

  return {
    location: url,
    create: (key, content) => createOnceProbed(key, content).catch(cannot('write to')),
    read: (key) => read(key).catch(cannot('read')),
    list: (folder) => list(root + asPrefix(folder)).catch(cannot('read')),
    remove: (folder) => remove(root + asPrefix(folder)).catch(cannot('delete from')),
  };
}

function defaults({ endpoint }: S3ClientConfig): S3ClientConfig {
  // Without these the client waits for ever. The second counts silence, so a big object may take longer.
  const timeouts = { connectionTimeout: 10_000, socketTimeout: SILENCE_MS };
  const requestHandler = hasProxy(process.env) ? handlerWithProxy(process.env, SILENCE_MS) : timeouts;
  const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  if (!endpoint && !AWS_ENDPOINT_URL_S3 && !AWS_ENDPOINT_URL) {
    return { requestHandler, followRegionRedirects: true };
  }
  // Other services seldom have a host name for each bucket, regions, or AWS's newer checksums.
  return {
    requestHandler,
    forcePathStyle: true,
    region: AWS_REGION || AWS_DEFAULT_REGION || 'us-east-1',
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
}

/** The closing slash keeps `runs/a` from matching `runs/ab`. */
function asPrefix(folder: string): string {
  return folder
    .split('/')
    .filter(Boolean)
    .map((name) => `${name}/`)
    .join('');
}

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}

function adviceFor(error: unknown): string {
  const name = error instanceof Error ? error.name : undefined;
  if (name === 'NoSuchBucket') return 'Create the bucket, or correct LONGHAUL_STORE.';
  if (name === 'CredentialsProviderError') {
    return 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE.';
  }
  if (name === 'AccessDenied' || name === 'ExpiredToken' || statusOf(error) === 403) {
    return 'Check that the AWS credentials are valid, and may list the bucket and get, put and delete objects.';
  }
  if (name === 'ConditionIgnored' || statusOf(error) === 501)
    return 'Use a service that supports conditional writes (If-None-Match).';
  return 'Check AWS_REGION and AWS_ENDPOINT_URL, and that the service is up.';
}
