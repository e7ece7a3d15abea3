/** All output goes through here, so that text from a model or the web can never steer a terminal. */
import { fstatSync, writeFileSync } from 'node:fs';
import { codeOf, messageOf } from '../core/errors.js';
import { visibleJson } from '../core/text.js';
import { printable, quotedLine } from '../render/printable.js';
import { EXIT } from './exit-codes.js';

/** The live progress at the bottom of the terminal. It is cleared before a line is written, and drawn again after. */
let footer: { clear(): void; draw(): void } | undefined;

let hasLostOutput = false;

/** What the command's flags have asked for, and whether standard output has had anything. */
export const output = { isQuiet: false, hasPrinted: false };

export function setFooter(next: typeof footer): void {
  footer = next;
}

export function print(text: string): void {
  writeOut(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  writeOut(`${visibleJson(value)}\n`);
}

/** With `--json`, a command that has no result prints this in its place. */
export function printError(error: { reason: string; message: string }, { json }: { json?: boolean }): void {
  warn(`error: ${error.message}`);
  if (json && !output.hasPrinted) printJson({ error });
}

function writeOut(text: string): void {
  output.hasPrinted = true;
  try {
    // `process.stdout.write` ignores a partial write to a file, so a full disk would go unnoticed.
    if (fstatSync(process.stdout.fd).isFile()) writeFileSync(process.stdout.fd, text);
    else process.stdout.write(text);
  } catch (error) {
    onOutputError(error);
  }
}

/** The work goes on and is stored, but the command must not exit as if its output were whole. */
export function onOutputError(error: unknown): void {
  // A reader such as `head` may leave early, and a terminal may close.
  if (hasLostOutput || ['EPIPE', 'EIO'].includes(String(codeOf(error)))) return;
  hasLostOutput = true;
  warn(
    `error: Standard output is incomplete: ${messageOf(error)}. Results are still in the store: see longhaul ls.`,
  );
}

/** Progress, on standard error: one line for each argument. `--quiet` leaves it out. */
export function say(...lines: string[]): void {
  if (!output.isQuiet) warn(...lines);
}

/** Warnings and errors, and what to do about them. */
export function warn(...lines: string[]): void {
  footer?.clear();
  for (const line of lines) process.stderr.write(`${quotedLine(line)}\n`);
  footer?.draw();
}

/** Leaves once the output is out. A user's tool may hold a handle that would keep Node.js alive. */
export async function exit(code = process.exitCode): Promise<never> {
  footer?.clear();
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  process.exit(hasLostOutput ? EXIT.failed : code);
}
