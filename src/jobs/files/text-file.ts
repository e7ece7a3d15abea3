/** Reads files and standard input as UTF-8 text, and names a place in a file for messages. */
import { readFile, stat } from 'node:fs/promises';
import { codeOf, LonghaulError, messageOf } from '../../core/errors.js';
import { isBlank } from '../../core/text.js';

export const MAX_TEXT_MEGABYTES = 100;
/** More than the longest prompt can take. */
const MAX_INPUT_MEGABYTES = 20;

/** "# Monday" is a comment, but "#1 in sales" is a prompt, and so is Markdown of several lines. */
export const COMMENT = /^#+([ \t].*)?$/;

/** A file's text, with every line ending as `\n`. */
export async function readText(path: string, maxMegabytes: number): Promise<string> {
  return withoutFence(textOf(await readBytes(path, maxMegabytes), path));
}

/** A prompt that is piped in. */
export async function readStandardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_INPUT_MEGABYTES * 1e6)
      throw new LonghaulError(`Standard input is larger than the limit of ${MAX_INPUT_MEGABYTES} MB.`);
  }
  const text = textOf(Buffer.concat(chunks), 'Standard input');
  if (isBlank(text))
    throw new LonghaulError('Standard input is empty. Pipe the prompt in, or give it in quotes.');
  return text;
}

function textOf(bytes: Buffer, source: string): string {
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    if (text.includes('\0')) throw new Error('It holds NUL bytes.');
    return text.replace(/\r\n?/g, '\n');
  } catch (cause) {
    throw new LonghaulError(
      `${source} is not UTF-8 text. Save it as UTF-8 (from a spreadsheet, as "CSV UTF-8").`,
      { cause },
    );
  }
}

export function placeOf(path: string, line: number): string {
  return `${path}, ${lineWord(path)} ${line}`;
}

export function lineWord(path: string): string {
  return /\.xlsx$/i.test(path) ? 'row' : 'line';
}

export function errorAt(path: string, line: number, problem: string): LonghaulError {
  return new LonghaulError(`${placeOf(path, line)}: ${problem}.`);
}

/**
 * Removes the Markdown code fence around text that was copied from a chat. Its lines stay, empty, to keep line numbers
 * right.
 */
function withoutFence(text: string): string {
  const trimmed = text.trimEnd();
  const isFenced = /^\s*```\w*\n/.test(trimmed) && trimmed.endsWith('\n```');
  return isFenced ? trimmed.slice(0, -3).replace(/```\w*/, '') : text;
}

export async function readBytes(path: string, maxMegabytes: number): Promise<Buffer> {
  try {
    const info = await stat(path);
    if (!info.isFile()) throw new Error('it is not a file');
    if (info.size > maxMegabytes * 1e6) throw new Error(`it is larger than the limit of ${maxMegabytes} MB`);
    return await readFile(path);
  } catch (cause) {
    const problem = codeOf(cause) === 'ENOENT' ? 'there is no such file' : messageOf(cause);
    throw new LonghaulError(`Cannot read ${path}: ${problem}.`, { cause });
  }
}
