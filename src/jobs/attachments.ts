import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { Attachment, Job, PinnedJob } from '../core/job.js';
import { isBlank } from '../core/text.js';

/** Base64 adds a third, and a request holds 32 MB with everything that the run adds later. */
const MAX_JOB_BYTES = 20_000_000;
const MAX_IMAGE_BYTES = 5_000_000;

const IMAGE_TYPES = {
  '.png': 'image/png',
  '.jpg': 'image/jpeg',
  '.jpeg': 'image/jpeg',
  '.gif': 'image/gif',
  '.webp': 'image/webp',
} as const;

/** Reads attachments, each path once however many jobs name it. */
export class AttachmentReader {
  /** What was read, by SHA-256. */
  readonly contents = new Map<string, Buffer>();
  readonly #byPath = new Map<string, Attachment>();

  async pin({ attachments: paths, ...job }: Job): Promise<PinnedJob> {
    if (!paths?.length) return job;
    const attachments: Attachment[] = [];
    let bytes = 0;
    for (const path of paths) {
      const attachment = this.#byPath.get(path) ?? (await this.#read(path));
      attachments.push(attachment);
      bytes += this.contents.get(attachment.sha256)?.length ?? 0;
      if (bytes > MAX_JOB_BYTES)
        throw new LonghaulError(`With ${path}, a job's attachments pass 20 MB in all.`);
    }
    return { ...job, attachments };
  }

  async #read(path: string): Promise<Attachment> {
    try {
      const info = await stat(path);
      const limit = imageType(path) ? MAX_IMAGE_BYTES : MAX_JOB_BYTES;
      if (!info.isFile()) throw new Error('it is not a file');
      if (info.size > limit) throw new Error(`it is larger than ${limit / 1e6} MB`);
      const content = await readFile(path);
      const attachment = { name: basename(path), sha256: createHash('sha256').update(content).digest('hex') };
      attachmentBlock(attachment.name, content, false);
      this.#byPath.set(path, attachment);
      this.contents.set(attachment.sha256, content);
      return attachment;
    } catch (cause) {
      throw new LonghaulError(`Cannot attach ${path}: ${messageOf(cause)}.`, { cause });
    }
  }
}

export function attachmentBlock(name: string, content: Buffer, cite: boolean): BetaContentBlockParam {
  if (content.length === 0) throw new Error('it is empty');
  const image = imageType(name);
  if (image)
    return { type: 'image', source: { type: 'base64', media_type: image, data: content.toString('base64') } };
  const source =
    extname(name).toLowerCase() === '.pdf'
      ? ({ type: 'base64', media_type: 'application/pdf', data: content.toString('base64') } as const)
      : ({ type: 'text', media_type: 'text/plain', data: textOf(content) } as const);
  return { type: 'document', source, title: name, citations: { enabled: cite } };
}

function imageType(name: string): (typeof IMAGE_TYPES)[keyof typeof IMAGE_TYPES] | undefined {
  return Object.entries(IMAGE_TYPES).find(([extension]) => extension === extname(name).toLowerCase())?.[1];
}

function textOf(content: Buffer): string {
  if (!isUtf8(content) || content.includes(0)) {
    throw new Error('it is not UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image');
  }
  const text = new TextDecoder().decode(content);
  if (isBlank(text)) throw new Error('it is empty');
  return text;
}
