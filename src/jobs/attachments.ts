/** The files that a job attaches: reading and checking them, and their content blocks in a request. */
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { basename, extname } from 'node:path';
import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { Attachment, Job, PinnedJob } from '../core/job/job.js';
import { isBlank } from '../core/text.js';
import { isImageType, mediaTypeOf } from './media.js';

/** Base64 adds a third, and a request holds 32 MB with everything that the run adds later. */
const MAX_JOB_BYTES = 20_000_000;
const MAX_IMAGE_BYTES = 5_000_000;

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
      if (!info.isFile()) throw new Error('it is not a file');
      if (info.size > MAX_JOB_BYTES) throw new Error(`it is larger than ${MAX_JOB_BYTES / 1e6} MB`);
      const content = await readFile(path);
      const attachment = { name: basename(path), sha256: createHash('sha256').update(content).digest('hex') };
      await attachmentBlock(attachment.name, content, false);
      this.#byPath.set(path, attachment);
      this.contents.set(attachment.sha256, content);
      return attachment;
    } catch (cause) {
      throw new LonghaulError(`Cannot attach ${path}: ${messageOf(cause)}.`, { cause });
    }
  }
}

export async function attachmentBlock(
  name: string,
  content: Buffer,
  cite: boolean,
): Promise<BetaContentBlockParam> {
  if (content.length === 0) throw new Error('it is empty');
  const type = await mediaTypeOf(content);
  const document = { type: 'document', title: name, citations: { enabled: cite } } as const;
  if (type === 'application/pdf')
    return { ...document, source: { type: 'base64', media_type: type, data: content.toString('base64') } };
  // Text is tested before images, because a text that begins with "GIFTS" has the signature of a GIF.
  if (isUtf8(content) && !content.includes(0))
    return { ...document, source: { type: 'text', media_type: 'text/plain', data: textOf(name, content) } };
  if (!isImageType(type)) throw new Error('it is not UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image');
  if (content.length > MAX_IMAGE_BYTES) throw new Error(`it is larger than ${MAX_IMAGE_BYTES / 1e6} MB`);
  return { type: 'image', source: { type: 'base64', media_type: type, data: content.toString('base64') } };
}

function textOf(name: string, content: Buffer): string {
  const text = new TextDecoder().decode(content);
  if (isBlank(text)) throw new Error('it is empty');
  if (/\.(pdf|png|jpe?g|gif|webp)$/i.test(name))
    throw new Error(`it is named ${extname(name)} but holds text, as a failed download does`);
  return text;
}
