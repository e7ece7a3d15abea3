import type { Command } from 'commander';
import { duration, filled, positive, whole, withTools } from '../flags.js';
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

  program
    .command('doctor')
    .description('check the key, the model, Temporal and the store, and buy nothing')
    .option('--model <model>', 'the model to check (default: claude-sonnet-5-6)', filled)
    .option('--task-queue <queue>', 'check that a worker is running on this queue', filled)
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
