import type { Command } from 'commander';
import { filled, whole } from '../flag-values.js';
import { withBatchFile, withPreview, withStart } from '../flags.js';
import { lazy } from './lazy.js';

/** Many jobs, now or every night. */
export function defineBatchCommands(program: Command): void {
  withStart(withBatchFile(program.command('batch <file>')))
    .description(
      'run many jobs under one budget, from CSV, Excel, YAML, JSON, JSON Lines, text or a folder of files',
    )
    .option('--reuse <id>', 'reuse the matching finished jobs of this batch, however old it is', filled)
    .option('--first <n>', 'run only the first n jobs, and estimate the cost of all', whole(1))
    .option('--dry-run', 'check the file, and say what would be bought; spend nothing')
    .option('--yes', 'do not ask before buying answers again, or before a large batch with no --budget')
    .action(lazy(async () => (await import('../commands/batch.js')).batch));

  const schedule = program
    .command('schedule')
    .description('run a batch every night; needs `longhaul worker`');
  const schedules = (): Promise<typeof import('../commands/schedule.js')> =>
    import('../commands/schedule.js');
  const withSchedule = (command: Command): Command =>
    withBatchFile(withPreview(command))
      .option('--no-economy', 'use direct calls, at the full price')
      .option('--time-zone <zone>', "an IANA name, such as Europe/Berlin (default: this machine's)")
      .option('--task-queue <queue>', 'the queue of the workers (default: longhaul)', filled)
      .option('--json', 'print the schedule as one JSON object');

  withSchedule(
    schedule.command('add <name> <file>').requiredOption('--cron <expression>', 'when, such as "0 4 * * *"'),
  )
    .description('schedule a batch file; its jobs are read now')
    .action(lazy(async () => (await schedules()).add));
  withSchedule(
    schedule.command('update <name> [file]').option('--cron <expression>', 'when, such as "0 4 * * *"'),
  )
    .option('--no-check', 'stop checking claims')
    .option('--no-repair', 'stop repairing cells')
    .option('--no-since', 'stop comparing nights')
    .option('--no-max-age', 'buy every job each night')
    .option('--no-budget', 'remove the budget')
    .option('--no-webhook', 'remove the webhook')
    .description('change its jobs or settings; every option stays unless it is given again')
    .action(lazy(async () => (await schedules()).update));
  schedule
    .command('ls')
    .description('list schedules')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await schedules()).ls));
  for (const [name, description] of [
    ['trigger', 'run it once now'],
    ['pause', 'stop running it until unpause'],
    ['unpause', 'run it on schedule again'],
    ['rm', 'delete the schedule; its past batches stay'],
  ] as const) {
    schedule
      .command(`${name} <name>`)
      .description(description)
      .action(lazy(async () => (await schedules()).control(name)));
  }
}
