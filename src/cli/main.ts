#!/usr/bin/env node
import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { LonghaulError, messageOf } from '../core/errors.js';
import { EXIT } from './exit-codes.js';
import { program } from './program.js';
import { exit, onOutputError, say } from './terminal.js';

// Standard output carries the answer and nothing else, whatever a tool logs.
globalThis.console = new Console(process.stderr);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
process.stdout.on('error', onOutputError);
// Progress that cannot be written must not stop a run.
process.stderr.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  } else {
    say(`error: ${messageOf(error)}`);
    process.exitCode ??= error instanceof LonghaulError ? EXIT.usage : EXIT.failed;
  }
}
await exit();
