/** The commands and their flags. Each is loaded only when it is used, so that `--help` and `ls` start fast. */
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import {
  duration,
  filled,
  path,
  positive,
  whole,
  withBatch,
  withBatchFile,
  withFollowing,
  withJob,
  withLimits,
  withStart,
  withTools,
} from './flags.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const STATUSES =
  'running interrupted completed aborted truncated needs_approval cancelled refused failed incomplete';

export const program = new Command('longhaul')
  .description('Long, unattended Claude research jobs on Temporal.')
  .version(version)
  .configureOutput({
    outputError: (text, write) =>
      write(text.replace(/too many arguments for 'run'.*/, '$& Put the prompt in quotes.')),
  })
  .exitOverride();

/** An action from a module that is imported on use. What it returns is the exit code. */
function lazy<Args extends unknown[]>(
  load: () => Promise<(...args: Args) => Promise<number>>,
): (...args: Args) => Promise<void> {
  return async (...args) => {
    process.exitCode = await (await load())(...args);
  };
}

withStart(withJob(program.command('run [prompt]'), 'a YAML or JSON job; flags override it'))
  .description('run one job; the same command again carries it on')
  .action(lazy(async () => (await import('./commands/run.js')).run));

withStart(withBatchFile(program.command('batch <file>')))
  .description('run many jobs under one budget, from CSV, Excel, YAML, JSON, JSON Lines or text')
  .option('--reuse <id>', 'take the finished jobs of this batch that are the same, however old it is', filled)
  .option('--first <n>', 'run only the first n jobs, and estimate the cost of all', whole(1))
  .option('--dry-run', 'check the file, and say what would be bought; spend nothing')
  .action(lazy(async () => (await import('./commands/batch.js')).batch));

withFollowing(withTools(withLimits(withBatch(program.command('resume [id]')))))
  .description('carry on a run or a batch, with higher limits if need be')
  .option('--all', 'carry on everything that is interrupted')
  .option('--here', 'run in this process although it was on standing workers')
  .option('--wrap-up', 'write up what a stopped run has found, in one call, and research no further')
  .option('--economy', 'go on through the Message Batches API')
  .option('--no-economy', 'go on with direct calls')
  .action(lazy(async () => (await import('./commands/resume.js')).resume));

program
  .command('ls')
  .description('list runs and batches')
  .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES.split(' ')))
  .option('--all', 'also the completed jobs of batches, as --json and --status always do')
  .option('--demo', 'list demo runs instead')
  .option('--json', 'print a JSON array')
  .action(lazy(async () => (await import('./commands/ls.js')).ls));

program
  .command('show <id>')
  .description('show the segments, attempts and sources of a run, or the jobs of a batch')
  .option('--json', 'print one JSON object')
  .action(lazy(async () => (await import('./commands/show.js')).show));

program
  .command('report <id>')
  .description('write the HTML report, the answers and any files')
  .option('--out <dir>', 'the folder (default: report-<id>)', path)
  .action(lazy(async () => (await import('./commands/report.js')).report));

program
  .command('cancel <id>')
  .description('stop a run or a batch, and keep what it has')
  .option('--force', 'end a workflow of this id although the store does not have it')
  .option('--json', 'print the result as one JSON object')
  .action(lazy(async () => (await import('./commands/cancel.js')).cancel));

withFollowing(withTools(program.command('approve <id>')))
  .description("let a run's pending tool calls run, and carry on")
  .action(lazy(async () => (await import('./commands/approve.js')).approve));

withFollowing(withTools(program.command('deny <id>')))
  .description("refuse a run's pending tool calls, and carry on")
  .option('--reason <text>', 'tell the model why')
  .action(lazy(async () => (await import('./commands/approve.js')).deny));

const schedule = program.command('schedule').description('run a batch every night, on standing workers');
const schedules = (): Promise<typeof import('./commands/schedule.js')> => import('./commands/schedule.js');
const withSchedule = (command: Command): Command =>
  withBatchFile(command)
    .option('--no-economy', 'use direct calls')
    .option('--time-zone <zone>', "an IANA name, such as Europe/Berlin (default: this machine's)")
    .option('--task-queue <queue>', 'the queue of the workers (default: longhaul)', filled)
    .option('--json', 'print the schedule as one JSON object');

withSchedule(
  schedule.command('add <name> <file>').requiredOption('--cron <expression>', 'when, such as "0 4 * * *"'),
)
  .description('schedule a batch file; its jobs are read now')
  .action(lazy(async () => (await schedules()).add));
withSchedule(
  schedule
    .command('update <name> [file]')
    .option('--cron <expression>', 'when')
    .option('--preview', 'undo --no-preview'),
)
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
  ['trigger', 'start a night now'],
  ['pause', 'start no more nights for now'],
  ['unpause', 'start nights again'],
  ['rm', 'delete the schedule; its past nights stay'],
] as const) {
  schedule
    .command(`${name} <name>`)
    .description(description)
    .action(lazy(async () => (await schedules()).control(name)));
}

withTools(program.command('worker'))
  .description('serve a task queue until stopped')
  .option('--task-queue <queue>', 'the queue', filled, 'longhaul')
  .option('--concurrency <n>', 'model and tool calls at a time', whole(1), 100)
  .option(
    '--rate-limit <n>',
    'the most activities (model calls, tools, bookkeeping) that start each second on the queue',
    positive,
  )
  .option('--health <[host:]port>', 'serve GET /healthz (default host: 127.0.0.1)')
  .option('--metrics <[host:]port>', 'serve Prometheus metrics at /metrics (default host: 127.0.0.1)')
  .option('--drain <duration>', 'how long calls in flight may take after SIGTERM', duration, '10m')
  .option(
    '--heartbeat-timeout <duration>',
    'how long a silent worker keeps a call before another gets it',
    duration,
    '30s',
  )
  .action(lazy(async () => (await import('./commands/worker.js')).worker));

program
  .command('up')
  .description('start the embedded Temporal server')
  .action(lazy(async () => (await import('./commands/server.js')).up));

program
  .command('down')
  .description('stop the embedded Temporal server')
  .action(lazy(async () => (await import('./commands/server.js')).down));

program
  .command('prune [ids...]')
  .description('delete finished runs and batches from the store, by id or by age')
  .option('--older-than <duration>', 'how long ago they must have ended, such as 30d', duration)
  .option('--dry-run', 'only list them')
  .option('--demo', 'prune demo runs instead')
  .option('--json', 'print a JSON array')
  .action(lazy(async () => (await import('./commands/prune.js')).prune));
