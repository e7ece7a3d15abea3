/** The process that `backgroundWorker` starts. Its standard output and error are its log. */
import { once } from 'node:events';
import type { FromWorker, ToWorker } from '../client/background.js';
import { messageOf } from '../core/errors.js';
import { Context, type LocalWorker } from '../lifecycle/context.js';
import { awaitEndAndCollect } from '../lifecycle/left-behind.js';
import { startTable } from '../lifecycle/list-table.js';
import { releaseKey } from '../lifecycle/temporal/liveness.js';
import { quotedLine } from '../render/printable.js';
import { workerFrom } from './from-setup.js';

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

function log(line: string): void {
  console.error(`${new Date().toISOString()} ${quotedLine(line)}`);
}

function tell(message: FromWorker): void {
  // The client may have gone.
  process.send?.(message, () => undefined);
}

function onNotice(message: string): void {
  log(message);
  tell({ type: 'notice', message });
}

async function start({ settings, setup, logFile }: Extract<ToWorker, { type: 'start' }>): Promise<Context> {
  // Every execution on this worker names its log, also a list's table, which this process begins itself.
  const worker: LocalWorker = async (...args) => {
    const started = await workerFrom(setup, log)(...args);
    const { owner } = started.placement;
    return { ...started, placement: { ...started.placement, owner: owner && { ...owner, log: logFile } } };
  };
  const context = await Context.open({ ...settings, onNotice, worker });
  tell({ type: 'ready', placement: await context.place(undefined) });
  log(`Worker ready, as process ${process.pid}`);
  return context;
}

/** Follows the work as a foreground command would. */
async function seeThrough(context: Context, id: string): Promise<void> {
  const work = await (await context.store.find(id))?.sync();
  const execution = work?.state.execution;
  // The client may have died before it began the execution, or another may have begun one first.
  if (!work || !execution || !context.owns(execution)) return;
  context.releases.set(id, releaseKey(work, execution.token));
  await awaitEndAndCollect(context, work);
  log(`${id} has ended`);
  const table = work.kind === 'run' && (await startTable(context, work));
  if (table) await seeThrough(context, table.state.id);
}

const ids = new Set<string>();
const started = new Promise<Context>((resolve) => {
  process.on('message', (message: ToWorker) =>
    message.type === 'start' ? resolve(start(message)) : ids.add(message.id),
  );
}).catch((error: unknown) => {
  log(`error: ${messageOf(error)}`);
  tell({ type: 'refused', message: messageOf(error) });
});

async function stop(code: number): Promise<never> {
  await (await started)?.close();
  log('Worker stopped');
  // A user's tool may hold a handle that would keep Node.js alive.
  process.exit(code);
}

process.once('SIGTERM', () => {
  log('Stopping: any call in flight will finish and be stored');
  void stop(1);
});

// Until the client goes, it may bring more work.
if (process.connected) await once(process, 'disconnect');
const context = await started;
if (context) {
  await Promise.all(
    [...ids].map((id) =>
      seeThrough(context, id).catch((error: unknown) => log(`${id}: ${messageOf(error)}`)),
    ),
  );
}
await stop(0);
