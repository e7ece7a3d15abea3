import type { Command } from 'commander';
import { duration, filled, path, paths, positive, whole } from '../flag-values.js';
import {
  withFollowing,
  withJob,
  withLimits,
  withNewLimits,
  withResearch,
  withStart,
  withText,
  withTools,
} from '../flags.js';
import { lazy } from './lazy.js';

const BY = ['--by <name>', 'who decided, for the record', filled] as const;

const names = (text: string, earlier: string[] = []): string[] => [...earlier, filled(text)];

function withDeliveries(command: Command): Command {
  return command
    .option('--out <dir>', 'write the report and the answer here', path)
    .option(
      '--webhook <url>',
      'POST a summary here each time the run stops; ${NAME} reads a variable on the worker',
    );
}

/** Starting one job, and acting on a run or a batch by its id. */
export function defineRunCommands(program: Command): void {
  const answering = (usage: string): Command => withText(program.command(usage));

  withStart(withJob(withDeliveries(answering('run [prompt]')), 'a YAML or JSON job; flags override it'))
    .description(
      'run one job, with - for a prompt on standard input; after a crash, the same command resumes it',
    )
    .option('--dry-run', 'check the job, and say what it would do; spend nothing')
    .action(lazy(async () => (await import('../commands/run.js')).run));

  withStart(withResearch(withDeliveries(answering('find [description]'))))
    .description('find a list of things that meet a description; with --column, fill a table of them')
    .option('--require <text>', 'something that each must also meet; repeat it for more', names)
    .option('--limit <n>', 'stop at this many', whole(1))
    .option(
      '--exclude <file>',
      'leave out the names in this file: its first column, and any called "name"',
      paths,
    )
    .option('--rounds <n>', 'the most looks for more, after the first plan (default: 5)', whole(0))
    .option('--budget <usd>', 'the most dollars for the search and its table together (default: 5)', positive)
    .action(lazy(async () => (await import('../commands/find.js')).find));

  withFollowing(withTools(withNewLimits(answering('resume [id]'))))
    .description('continue a run or a batch that stopped, with higher limits if needed')
    .option('--all', 'resume everything that is interrupted')
    .option('--here', 'run in this process, even if it was on a task queue')
    .option('--wrap-up', 'write up what a stopped run has found, in one call, and research no further')
    .option('--economy', 'continue through the Message Batches API')
    .option('--no-economy', 'continue with direct calls, at the full price')
    .action(lazy(async () => (await import('../commands/resume.js')).resume));

  withFollowing(withTools(withLimits(withDeliveries(answering('ask <id> <question>')))))
    .description('ask a follow-up question about a run or a batch')
    .option('--check', 'check each claim of the new answer against its source')
    .option('--economy', 'use the Message Batches API: half the token price, and slow')
    .option('--id <id>', 'name the new run')
    .option('--again', 'get a new answer, even if this was asked in the last 12 hours')
    .option('--here', 'run in this process, even if it was on a task queue')
    .action(lazy(async () => (await import('../commands/ask.js')).ask));

  withFollowing(withNewLimits(answering('check <id>')))
    .description('check the claims of a stored run or batch against their sources')
    .option(
      '--model <model>',
      'the model that checks (default: LONGHAUL_CHEAP_MODEL, or claude-haiku-5-5)',
      filled,
    )
    .option('--here', 'run in this process, even if it was on a task queue')
    .action(lazy(async () => (await import('../commands/resume.js')).check));

  withFollowing(withTools(withNewLimits(answering('repair <id>'))))
    .description('research again the cells that are empty, in doubt, contradicted or unsupported')
    .option('--column <name>', 'only this column; repeat it for more', names)
    .option('--here', 'run in this process, even if it was on a task queue')
    .option('--economy', 'use the Message Batches API')
    .option('--no-economy', 'use direct calls, at the full price')
    .action(lazy(async () => (await import('../commands/resume.js')).repair));

  answering('wait <id>')
    .description('wait for a run or a batch to end, print its result, and exit as its command would have')
    .option('--timeout <duration>', 'exit with 124 after this long; the work goes on', duration)
    .option('--json', 'print the result as one JSON object')
    .action(lazy(async () => (await import('../commands/wait.js')).wait));

  program
    .command('cancel <id>')
    .description('stop a run or a batch, and keep what it has')
    .option('--force', 'end the Temporal workflow with this id, even if the store has no such run')
    .option('--json', 'print the result as one JSON object')
    .action(lazy(async () => (await import('../commands/cancel.js')).cancel));

  withFollowing(withTools(answering('approve <id>')))
    .description('allow the tool calls or the plan that a run waits on, and resume it')
    .option(...BY)
    .action(lazy(async () => (await import('../commands/approve.js')).approve));

  withFollowing(withTools(answering('deny <id>')))
    .description('refuse the tool calls or the plan that a run waits on, and resume it')
    .option(...BY)
    .option('--reason <text>', 'tell the model why')
    .action(lazy(async () => (await import('../commands/approve.js')).deny));
}
