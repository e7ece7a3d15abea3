import { type Command, Option } from 'commander';
import { duration, filled, path, whole } from '../flag-values.js';
import { lazy } from './lazy.js';

const STATUSES =
  'running waiting interrupted completed aborted truncated needs_approval cancelled refused failed incomplete';

/** Reading and deleting what is in the store. */
export function defineResultCommands(program: Command): void {
  program
    .command('ls')
    .description('list runs and batches')
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES.split(' ')))
    .option(
      '--all',
      'also side runs, and the completed jobs of batches (which --json and --status always list)',
    )
    .option('--tag <tag>', 'only those with this tag', filled)
    .option('--search <words>', 'only those whose prompt and answer hold all these words', filled)
    .option('--demo', 'list demo runs instead')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await import('../commands/ls.js')).ls));

  program
    .command('show <id>')
    .description('show the answer, evidence and requests of a run, or the jobs of a batch')
    .option('--json', 'print one JSON object')
    .option(
      '--follow',
      'stream the progress of what is running, until it ends; for its exit code, use `wait`',
    )
    .action(lazy(async () => (await import('../commands/show.js')).show));

  program
    .command('history <id> <key>')
    .description('show one row of a batch through all nights of its series, newest first')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await import('../commands/history.js')).history));

  program
    .command('report <id>')
    .description('write the HTML report, the answers and any files')
    .option('--out <dir>', 'the folder (default: report-<id>)', path)
    .action(lazy(async () => (await import('../commands/report.js')).report));

  const review = (): Promise<typeof import('../commands/review.js')> => import('../commands/review.js');
  program
    .command('correct <id> <file>')
    .description('keep the cells that you changed in results.xlsx or results.csv; buys nothing')
    .option('--json', 'print one JSON object')
    .action(lazy(async () => (await review()).correct));

  program
    .command('audit <id> [file]')
    .description('measure how right a table is, by a sample that you judge or by known values; buys nothing')
    .option('--sample <n>', 'draw this many filled cells of each column', whole(1))
    .option('--out <file>', 'the .xlsx or .csv file for the sample', path)
    .option('--json', 'print one JSON object')
    .action(lazy(async () => (await review()).audit));

  const spend = program
    .command('spend')
    .description('add up what the runs in the store have cost, or cap each month')
    .addOption(new Option('--by <key>', 'what to group by').choices(['tag', 'model', 'day']).default('tag'))
    .option('--within <duration>', 'only what was bought within this time, such as 30d', duration)
    .option('--demo', 'add up demo runs instead')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await import('../commands/spend.js')).spend));

  spend
    .command('cap [usd]')
    .description('limit what a calendar month may spend; "none" removes the limit, and no amount shows it')
    .option('--tag <tag>', 'cap only the work with this tag', filled)
    .option('--demo', 'cap demo runs instead')
    .option('--json', 'print the caps as a JSON array')
    .action(lazy(async () => (await import('../commands/spend.js')).cap));

  program
    .command('prune [ids...]')
    .description('delete finished runs and batches from the store, by id or by age')
    .option('--older-than <duration>', 'how long ago they must have ended, such as 30d', duration)
    .option('--dry-run', 'only list them')
    .option('--demo', 'prune demo runs instead')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await import('../commands/prune.js')).prune));
}
