#!/usr/bin/env node
import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { DamageError, LonghaulError, messageOf, StoreError } from '../core/errors.js';
import { EXIT } from './exit-codes.js';
import { program } from './program.js';
import { exit, onOutputError, printError, printJson } from './terminal.js';

// Standard output carries the answer and nothing else, whatever a tool logs.
globalThis.console = new Console(process.stderr);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
process.stdout.on('error', onOutputError);
// Progress that cannot be written must not stop a run.
process.stderr.on('error', () => undefined);
// A write past the file size limit should be an error. Without a listener, `proper-lockfile` would end the process.
process.on('SIGXFSZ', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  // Read from the raw arguments, because parsing them may be what failed.
  const json = process.argv.includes('--json');
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    // Commander has written it to standard error.
    if (json && error.exitCode !== 0)
      printJson({ error: { reason: 'usage', message: error.message.replace(/^error: /, '') } });
  } else {
    process.exitCode ??= error instanceof LonghaulError ? EXIT.usage : EXIT.failed;
    printError({ reason: reasonOf(error), message: messageOf(error) }, { json });
  }
}
await exit();

function reasonOf(error: unknown): string {
  if (error instanceof StoreError) return 'store';
  if (error instanceof DamageError) return 'damaged';
  return process.exitCode === EXIT.usage ? 'usage' : 'failed';
}
