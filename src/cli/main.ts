#!/usr/bin/env node
import { Console } from 'node:console';
import { CommanderError } from 'commander';
import { codeOf, LonghaulError, messageOf } from '../core/errors.js';
import { EXIT } from './exit-codes.js';
import { program } from './program.js';
import { exit, say } from './terminal.js';

// Standard output carries the answer and nothing else, whatever a tool logs.
globalThis.console = new Console(process.stderr);
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
for (const stream of [process.stdout, process.stderr]) {
  // A reader such as `head` may leave early. That must not stop a run.
  stream.on('error', (error) => {
    if (!['EPIPE', 'EIO'].includes(String(codeOf(error)))) throw error;
  });
}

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
