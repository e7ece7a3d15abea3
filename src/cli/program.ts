/** The commands and their flags. Each is loaded only when it is used, so that `--help` and `ls` start fast. */
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { defineBatchCommands } from './definitions/batches.js';
import { definePlatformCommands } from './definitions/platform.js';
import { defineResultCommands } from './definitions/results.js';
import { defineRunCommands } from './definitions/runs.js';
import { arrangeHelp } from './help.js';
import { output } from './terminal.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

export const program = new Command('longhaul')
  .description('Long, unattended Claude research jobs on Temporal.')
  .version(version)
  .addHelpText('after', '\nTry it without a key: longhaul run --demo --check')
  .configureOutput({
    outputError: (text, write) =>
      write(text.replace(/too many arguments for 'run'.*/, '$& Put the prompt in quotes.')),
  })
  // `--preview` sets LONGHAUL_PREVIEW for this command. So it changes no job, and reaches the workers that the command
  // starts.
  .hook('preAction', (_, command) => {
    if (command.opts().preview === true && command.getOptionValueSource('preview') === 'cli')
      process.env.LONGHAUL_PREVIEW = 'true';
    output.isQuiet = command.optsWithGlobals().quiet === true;
  })
  .exitOverride();

defineRunCommands(program);
defineBatchCommands(program);
defineResultCommands(program);
definePlatformCommands(program);

for (const command of program.commands.flatMap((each) => [each, ...each.commands]))
  command.option('--quiet', 'write only warnings and errors to standard error');

arrangeHelp(program);
