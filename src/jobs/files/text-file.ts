import { readFile, stat } from 'node:fs/promises';
import { codeOf, LonghaulError, messageOf } from '../../core/errors.js';

export const MAX_TEXT_MEGABYTES = 100;

/** "# Monday" is a comment, but "#1 in sales" is a prompt, and so is Markdown of several lines. */
export const COMMENT = /^#+([ \t].*)?$/;

/** A file's text, with every line ending as `\n`. */
export async function readText(path: string, maxMegabytes: number): Promise<string> {
  const bytes = await readBytes(path, maxMegabytes);
  try {
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    if (text.includes('\0')) throw new Error('It holds NUL bytes.');
    return withoutFence(text.replace(/\r\n?/g, '\n'));
  } catch (cause) {
    throw new LonghaulError(
      `${path} is not UTF-8 text. Save it as UTF-8 (from a spreadsheet, as "CSV UTF-8").`,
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

/** Text copied from a chat comes in a Markdown code fence. Its lines stay, empty, so that numbers hold. */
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
