import type { Command } from 'commander';
import { duration, filled, paths, positive, whole } from '../flag-values.js';
import { withPreview, withTools } from '../flags.js';
import { lazy } from './lazy.js';

/** Workers and servers. */
export function definePlatformCommands(program: Command): void {
  withTools(program.command('worker'))
    .description('do the work that is sent to a task queue, until stopped')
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
    .option(
      '--heartbeat-interval <duration>',
      'the least time between two heartbeats of a call (default: 500ms; 10s on Temporal Cloud)',
      duration,
    )
    .action(lazy(async () => (await import('../commands/worker.js')).worker));

  withPreview(program.command('mcp'))
    .description('serve research as tools for an agent, over standard input and output')
    .requiredOption(
      '--budget <usd>',
      'the most dollars that all the work which it starts may spend',
      positive,
    )
    .option('--tag <tag>', 'give all its work this tag, and show it no other', filled)
    .option(
      '--folder <dir>',
      'let the agent attach files from here and save results here; repeat it for more',
      paths,
    )
    .option('--model <model>', 'the model (default: claude-sonnet-5-6)', filled)
    .option('--economy', 'use the Message Batches API: half the token price, and slow')
    .option('--task-queue <queue>', 'send the work to `longhaul worker` processes on this queue', filled)
    .option('--demo', 'run against a built-in simulator, with made-up content and no key')
    .action(lazy(async () => (await import('../commands/mcp.js')).mcp));

  program
    .command('doctor')
    .description('check the key, the model, Temporal and the store, and buy nothing')
    .option('--model <model>', 'the model to check (default: claude-sonnet-5-6)', filled)
    .option('--task-queue <queue>', 'check that a worker is running on this queue', filled)
    .option('--all', 'look for damage in the whole store, however long that takes')
    .option('--json', 'print a JSON array')
    .action(lazy(async () => (await import('../commands/doctor.js')).doctor));

  program
    .command('up')
    .description('start the embedded Temporal server')
    .action(lazy(async () => (await import('../commands/server.js')).up));

  program
    .command('down')
    .description('stop the embedded Temporal server')
    .action(lazy(async () => (await import('../commands/server.js')).down));
}
