import type { Command } from 'commander';
import {
  filled,
  path,
  withBatch,
  withFollowing,
  withJob,
  withLimits,
  withStart,
  withTools,
} from '../flags.js';
import { lazy } from './lazy.js';

const BY = ['--by <name>', 'who decided, for the record', filled] as const;

function withDeliveries(command: Command): Command {
  return command
    .option('--out <dir>', 'write the report and the answer here', path)
    .option('--webhook <url>', 'POST a summary here at every ending; ${NAME} reads a variable on the worker');
}

/** Starting one job, and acting on a run or a batch by its id. */
export function defineRunCommands(program: Command): void {
  withStart(withJob(withDeliveries(program.command('run [prompt]')), 'a YAML or JSON job; flags override it'))
    .description('run one job; the same command again carries it on')
    .option('--dry-run', 'check the job, and say what it would do; spend nothing')
    .action(lazy(async () => (await import('../commands/run.js')).run));

  withFollowing(withTools(withLimits(withBatch(program.command('resume [id]')))))
    .description('carry on a run or a batch, with higher limits if need be')
    .option('--all', 'carry on everything that is interrupted')
    .option('--here', 'run in this process although it was on standing workers')
    .option('--wrap-up', 'write up what a stopped run has found, in one call, and research no further')
    .option('--economy', 'go on through the Message Batches API')
    .option('--no-economy', 'go on with direct calls')
    .action(lazy(async () => (await import('../commands/resume.js')).resume));

  withFollowing(withTools(withLimits(withDeliveries(program.command('ask <id> <question>')))))
    .description('ask a follow-up question about a run or a batch')
    .option('--check', 'check each claim of the new answer against its source')
    .option('--economy', 'use the Message Batches API: half the token price, and slow')
    .option('--id <id>', 'name the new run')
    .option('--again', 'ask anew although the same question ended in the last 12 hours')
    .option('--here', 'run in this process although it was on standing workers')
    .action(lazy(async () => (await import('../commands/ask.js')).ask));

  withFollowing(withLimits(withBatch(program.command('check <id>'))))
    .description('check the claims of a stored run or batch against their sources')
    .option('--model <model>', 'the model that checks (default: claude-haiku-5-5)', filled)
    .option('--here', 'run in this process although it was on standing workers')
    .action(lazy(async () => (await import('../commands/check.js')).check));

  program
    .command('cancel <id>')
    .description('stop a run or a batch, and keep what it has')
    .option('--force', 'end a workflow of this id although the store does not have it')
    .option('--json', 'print the result as one JSON object')
    .action(lazy(async () => (await import('../commands/cancel.js')).cancel));

  withFollowing(withTools(program.command('approve <id>')))
    .description("let a run's pending tool calls run, or its plan be researched, and carry on")
    .option(...BY)
    .action(lazy(async () => (await import('../commands/approve.js')).approve));

  withFollowing(withTools(program.command('deny <id>')))
    .description("refuse a run's pending tool calls or its plan, and carry on")
    .option(...BY)
    .option('--reason <text>', 'tell the model why')
    .action(lazy(async () => (await import('../commands/approve.js')).deny));
}
