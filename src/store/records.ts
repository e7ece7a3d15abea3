/** Records as bytes: stamped with their format and time, and with large inputs moved out to blobs. */
import { isResult } from '../core/conversation/blocks.js';
import { encodeAroundBlocks } from '../core/conversation/encoded-blocks.js';
import { NewerFormatError } from '../core/errors.js';
import type { SegmentRecord } from '../core/log/conversation-records.js';
import type { Stamped } from '../core/log/executions.js';
import { FORMAT_VERSION, type StoredRecord } from '../core/log/format.js';
import type { Blobs } from './blobs.js';
import { converted } from './older-formats.js';
import { damaged, type Storage } from './storage.js';

/** Below this, a reference would save too little to be worth a second read. */
const LEAST_BLOB_CHARACTERS = 16_000;
/** The fields of a job that many runs tend to share: attachments, the system prompt and the template. */
const SHARED_FIELDS = new Set(['data', 'system', 'prompt']);

/** A text that was moved out of a record, which has an empty one in its place. */
interface BlobReference {
  path: string[];
  sha256: string;
  encoding: 'base64' | 'utf8';
}

type Tree = Record<string, unknown>;

interface Encoded {
  content: Buffer;
  /** What `decode` would give, where that is known for less. */
  decoded?: Stamped<StoredRecord>;
}

export class Records {
  constructor(
    readonly storage: Storage,
    private readonly blobs: Blobs,
  ) {}

  /** `user` is the folder that the record's blobs are kept for. Only records that hold jobs have one. */
  async encode(record: StoredRecord, user?: string, at = new Date().toISOString()): Promise<Encoded> {
    const stamped = { v: FORMAT_VERSION, at, ...record };
    // An answer is not sent back, so keeping its bytes would only take memory.
    if ('type' in stamped && stamped.type === 'segment' && stamped.message.stop_reason !== 'end_turn')
      return encodeSegment(stamped);
    if (user === undefined) return { content: Buffer.from(`${JSON.stringify(stamped)}\n`) };

    const copy = JSON.parse(JSON.stringify(stamped)) as Tree;
    const blobs: BlobReference[] = [];
    const stored = new Map<string, Omit<BlobReference, 'path'>>();
    for (const { parent, name, text, path } of largeTexts(copy, [])) {
      const encoding = parent.type === 'base64' ? 'base64' : 'utf8';
      const content = Buffer.from(text, encoding);
      // Base64 with line breaks, say, would not come back the same.
      if (content.toString(encoding) !== text) continue;
      const blob = stored.get(text) ?? { sha256: await this.blobs.put(content, user), encoding };
      stored.set(text, blob);
      blobs.push({ path, ...blob });
      parent[name] = '';
    }
    return { content: Buffer.from(`${JSON.stringify(blobs.length > 0 ? { ...copy, blobs } : copy)}\n`) };
  }

  async decode<R>(key: string, content: Buffer | undefined): Promise<Stamped<R>> {
    const { blobs = [], ...record } = this.#parse(key, content);
    for (const { path, sha256, encoding } of blobs) {
      const parent = path.slice(0, -1).reduce<Tree>((tree, name) => tree[name] as Tree, record);
      parent[path.at(-1) ?? ''] = (await this.blobs.get(sha256)).toString(encoding);
    }
    return converted(record as Stamped<StoredRecord>) as Stamped<StoredRecord & R>;
  }

  async write(key: string, record: StoredRecord, user?: string): Promise<void> {
    await this.storage.create(key, (await this.encode(record, user)).content);
  }

  async read<R>(key: string): Promise<Stamped<R>> {
    return this.decode(key, await this.storage.read(key));
  }

  #parse(key: string, content: Buffer | undefined): Stamped<{ blobs?: BlobReference[] }> {
    const { storage } = this;
    if (!content) throw damaged(storage, key, 'missing');
    let record: Stamped<object> | null;
    try {
      record = JSON.parse(content.toString()) as Stamped<object> | null;
    } catch {
      throw damaged(storage, key, content.length === 0 ? 'empty' : 'not JSON');
    }
    if (typeof record?.v !== 'number') throw damaged(storage, key, 'not a record');
    if (record.v <= FORMAT_VERSION) return record;
    throw new NewerFormatError(
      `${storage.location}/${key} has format version ${record.v}, and this Longhaul reads up to ${FORMAT_VERSION}. Upgrade Longhaul to open it.`,
    );
  }
}

/** The results of server tools are most of a segment. They came as JSON, so they would be read back as they are. */
function encodeSegment(segment: Stamped<SegmentRecord>): Encoded {
  const { content: blocks } = segment.message;
  const around = (content: unknown[]): object => ({ ...segment, message: { ...segment.message, content } });
  const chunks = encodeAroundBlocks((slot) => around(blocks.map(slot)));
  const withoutResults = around(blocks.map((block) => (isResult(block) ? null : block)));
  const decoded = JSON.parse(JSON.stringify(withoutResults)) as typeof segment;
  for (const [index, block] of blocks.entries()) if (isResult(block)) decoded.message.content[index] = block;
  return { content: Buffer.concat([...chunks, Buffer.from('\n')]), decoded };
}

function* largeTexts(
  parent: Tree,
  above: string[],
): Generator<{ parent: Tree; name: string; text: string; path: string[] }> {
  for (const [name, value] of Object.entries(parent)) {
    const path = [...above, name];
    if (typeof value === 'object' && value !== null) yield* largeTexts(value as Tree, path);
    else if (
      typeof value === 'string' &&
      value.length >= LEAST_BLOB_CHARACTERS &&
      path.some((field) => SHARED_FIELDS.has(field))
    )
      yield { parent, name, text: value, path };
  }
}
