/** Whether an execution still has a process or a worker that works on it. */
import type { Client } from '@temporalio/client';
import { isRpcError } from '../../core/errors.js';
import type { Placement } from '../../core/log/executions.js';
import { EXECUTION_MEMO } from '../../core/protocol.js';
import type { LiveStatus } from '../../core/job/result.js';
import { identifyProcess, isAlive } from '../../local/process.js';
import { folderOf, folderOfLog, topLevelOf } from '../../store/paths.js';
import type { Log, Store } from '../../store/store.js';

/** A worker renews its poll at least once a minute. */
const POLLER_FRESH_MS = 75_000;

export const RPC_TIMEOUT_MS = 10_000;

export interface Workflow {
  runId: string;
  type: string;
  /** The id of the workflow whose child it is. */
  parent: string | undefined;
  isRunning: boolean;
  /** The execution record that it serves. */
  token: unknown;
}

export async function describeWorkflow(client: Client, id: string): Promise<Workflow | undefined> {
  const description = await promptly(client, () => client.workflow.getHandle(id).describe()).catch(
    ignoreNotFound,
  );
  if (!description) return undefined;
  const { runId, type, status, memo, raw, parentExecution } = description;
  return {
    runId,
    type,
    parent: parentExecution?.workflowId ?? undefined,
    isRunning: status.name === 'RUNNING',
    token: memo?.[EXECUTION_MEMO] ?? raw.workflowExecutionInfo?.firstRunId,
  };
}

/** `client` is undefined where the embedded server is down, so that nothing runs. */
export async function isWorkflowRunning(client: Client | undefined, id: string): Promise<boolean> {
  return client !== undefined && (await describeWorkflow(client, id))?.isRunning === true;
}

export function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof Error) || error.name !== 'WorkflowNotFoundError') throw error;
}

/** Temporal's client would otherwise retry for a long time against a server that is down. */
export function promptly<T>(client: Client, call: () => Promise<T>): Promise<T> {
  return untilAborted(
    client,
    { signal: AbortSignal.timeout(RPC_TIMEOUT_MS), withinMs: RPC_TIMEOUT_MS },
    call,
  );
}

/**
 * For a `signal` that fires within that time. Temporal's client misses an abort once it has begun to retry a call, so a
 * later deadline backs it up.
 */
export function untilAborted<T>(
  client: Client,
  { signal, withinMs }: { signal: AbortSignal; withinMs: number },
  call: () => Promise<T>,
): Promise<T> {
  const deadline = Date.now() + withinMs + RPC_TIMEOUT_MS;
  return client.withDeadline(deadline, () => client.withAbortSignal(signal, call));
}

export async function isQueueServed(client: Client, taskQueue: string): Promise<boolean> {
  const { pollers } = await promptly(client, () =>
    client.workflowService.describeTaskQueue({
      namespace: client.options.namespace,
      taskQueue: { name: taskQueue },
    }),
  );
  return pollers.some(({ identity, lastAccessTime }) => {
    const isFresh = Date.now() - Number(lastAccessTime?.seconds ?? 0) * 1000 < POLLER_FRESH_MS;
    return isFresh && !hasExitedHere(identity ?? '');
  });
}

interface QueueWatcher {
  isServed(taskQueue: string): Promise<boolean>;
  noteOnce(message: string): void;
}

export async function warnIfUnserved(context: QueueWatcher, { taskQueue, owner }: Placement): Promise<void> {
  if (owner) return;
  // The work has been started by now, so a server that goes away here must not fail the command.
  const isServed = await context.isServed(taskQueue).catch((error: unknown) => {
    if (!isRpcError(error)) throw error;
  });
  if (isServed === false) context.noteOnce(unservedNotice(taskQueue));
}

export function unservedNotice(taskQueue: string): string {
  return `No worker is polling the task queue "${taskQueue}", so work on it waits. Start one: longhaul worker --task-queue ${taskQueue}`;
}

/** Temporal lists a worker for minutes after it has died. If it ran on this machine, its process id tells us sooner. */
function hasExitedHere(identity: string): boolean {
  const [, pid, host] = /^(\d+)@(.+)$/.exec(identity) ?? [];
  if (pid === undefined) return false;
  const here = identifyProcess(Number(pid));
  return here.host === host && here.startedAt === '';
}

/**
 * The key that marks an execution as having no worker. A client writes it when it closes, since its process may live
 * on.
 */
export function releaseKey(log: Log, token: string): string {
  const { id } = log.state;
  const top = log.kind === 'run' ? topLevelOf(id, log.state.header) : { kind: log.kind, id };
  return folderOf(`${folderOfLog(top.kind, top.id)}/released`, token);
}

/** Whether the process that has the newest execution lives and has not let it go. Undefined if none of this machine has it. */
export async function isOwnerAtWork({ storage }: Store, log: Log): Promise<boolean | undefined> {
  const { execution } = log.state;
  const lives = execution?.owner && isAlive(execution.owner);
  return lives && !(await storage.read(releaseKey(log, execution.token)));
}

/** What a client and a worker both have. */
export interface Observer {
  store: Store;
  /** For looking only: it never starts the embedded server. */
  clientIfUp(): Promise<Client | undefined>;
}

/** A foreground run on this machine is judged without asking Temporal. */
export async function liveStatus(observer: Observer, log: Log): Promise<LiveStatus> {
  const { id, execution, result } = log.state;
  if (!execution || result) return 'interrupted';
  const isAtWork = await isOwnerAtWork(observer.store, log);
  if (isAtWork !== undefined) return isAtWork ? 'running' : 'interrupted';
  const client = await observer.clientIfUp();
  if (!client || !(await isWorkflowRunning(client, id))) return 'interrupted';
  if (await isQueueServed(client, execution.taskQueue)) return 'running';
  return execution.owner ? 'interrupted' : 'waiting';
}
