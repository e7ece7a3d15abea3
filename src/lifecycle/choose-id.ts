/** The rule that the same command again means "carry on". */
import { LonghaulError } from '../core/errors.js';
import type { Executed } from '../core/log/executions.js';
import { checkId, newId } from '../jobs/identity.js';
import { load, problemWith } from '../queries/reader.js';
import { commandLog, type CommandLog } from '../store/commands.js';
import type { Store } from '../store/store.js';
import type { Context } from './context.js';

/** Under a day, so that a nightly command never gets yesterday's answer. */
const RECENT_MS = 12 * 3_600_000;

export function isRecent({ at }: { at: string }, now = Date.now()): boolean {
  return now - Date.parse(at) < RECENT_MS;
}

export interface IdOptions {
  /** Starting it again under this id carries it on, however old it is. @default made from the job */
  id?: string;
  /** Start anew although the same job has ended in the last 12 hours. */
  again?: boolean;
  /** Hands the work to standing workers. @default the client's own worker, or else `longhaul` */
  taskQueue?: string;
  /** @internal Part of what identifies a command. */
  toolsModule?: string;
}

export interface Command {
  kind: 'run' | 'batch';
  fingerprint: string;
  /** What a new id is made from. */
  title: string;
}

/** The command's id: the one given, the one that it had, or a new one. */
export async function chooseId(context: Context, command: Command, options: IdOptions): Promise<string> {
  if (options.id !== undefined) return checkGivenId(context.store, command, options.id, options.again);
  const commands = await commandLog(context.store, command.fingerprint).sync();
  const record = {
    type: 'command',
    id: newId(command.title),
    taskQueue: context.queueFor(options.taskQueue) ?? null,
  } as const;
  for (;;) {
    const seen = commands.length;
    const latest = await latestOf(context, command, commands, options);
    if (latest && isCarriedOn(latest, options)) return latest.id;
    if (!(await commands.append(() => (commands.length === seen ? record : undefined)))) continue;
    const status = latest?.result?.overview.status;
    if (latest && status && status !== 'completed' && status !== 'refused') {
      context.config.onNotice(
        `Starting a new ${command.kind}. The earlier one is unfinished (${status}); to resume it: longhaul resume ${latest.id}`,
      );
    }
    return record.id;
  }
}

/** The id that `chooseId` would carry on, if any. It writes nothing. */
export async function knownId(
  context: Context,
  command: Command,
  options: IdOptions,
): Promise<string | undefined> {
  if (options.id !== undefined) return checkGivenId(context.store, command, options.id, options.again);
  const latest = await latestOf(
    context,
    command,
    await commandLog(context.store, command.fingerprint).sync(),
    options,
  );
  return latest && isCarriedOn(latest, options) ? latest.id : undefined;
}

/** Workers on another queue may have other tools, keys and users, so their work is not this command's. */
export function isOnQueue(context: Context, begunOn: string | null, { taskQueue }: IdOptions): boolean {
  return begunOn === null || begunOn === context.queueFor(taskQueue);
}

function isCarriedOn({ header, result }: Executed, { again }: IdOptions): boolean {
  return !header || !result || (!again && isRecent(header));
}

async function latestOf(
  context: Context,
  { kind }: Command,
  commands: CommandLog,
  options: IdOptions,
): Promise<Executed | undefined> {
  const { entries, damage } = commands.state;
  if (damage && options.again) return undefined;
  if (damage)
    throw new LonghaulError(
      `${damage.message} It said which ${kind} this command began. Find that with \`longhaul ls\` and resume it, or start anew with --again.`,
    );
  for (const { id, taskQueue } of entries) {
    if (taskQueue !== undefined && !isOnQueue(context, taskQueue, options)) continue;
    const log = context.store[kind](id);
    try {
      await log.sync();
    } catch (error) {
      const { header } = log.state;
      const problem = problemWith(log, error);
      // What would not be carried on need not be readable.
      if (options.again || (header && !isRecent(header))) return undefined;
      throw new LonghaulError(problem, { cause: error });
    }
    const [first] = log.state.executions;
    if (taskQueue !== undefined || !first || first.owner || isOnQueue(context, first.taskQueue, options))
      return log.state;
  }
  return undefined;
}

async function checkGivenId(store: Store, { kind }: Command, id: string, again = false): Promise<string> {
  const log = await store.find(checkId(id));
  if (log && log.kind !== kind)
    throw new LonghaulError(`The id ${id} belongs to a ${log.kind}. Choose another.`);
  if (log && again && (await load(log)).state.result) {
    throw new LonghaulError(
      `${id} has ended, and an id names one ${kind} for good. To run it again, give a new id or none.`,
    );
  }
  if (!log) await assertNoBatchNames(store, id);
  return id;
}

/** A batch's job has its id before it has a log. */
async function assertNoBatchNames(store: Store, id: string): Promise<void> {
  const [, batchId, position] = /^(.+)\.(\d+)(-[\w-]+)?$/.exec(id) ?? [];
  const batch = batchId === undefined ? undefined : await store.batch(batchId).sync();
  if (!batch?.state.execution || Number(position) < 1 || Number(position) > batch.state.plan.jobs) return;
  for await (const { run } of store.jobsOf(batch, Number(position) - 1, Number(position))) {
    if (run.id === id)
      throw new LonghaulError(
        `The id ${id} belongs to a job of the batch ${batch.state.id}. Choose another.`,
      );
  }
}
