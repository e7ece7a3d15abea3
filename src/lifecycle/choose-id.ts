/** The rule that the same command again means "carry on". */
import { DamageError, LonghaulError } from '../core/errors.js';
import type { RunTerms } from '../core/log/executions.js';
import { checkId, newId } from '../jobs/identity.js';
import { batchWithJob } from '../queries/batch-jobs.js';
import { load, problemWith } from '../queries/reader.js';
import { olderWorkNotice } from '../render/notices.js';
import { type BatchCommand, carriesOnBatch, carriesOnRun } from '../series/carry-on.js';
import { isYounger } from '../series/request.js';
import { commandLog, type CommandLog } from '../store/commands.js';
import type { Log, Store } from '../store/store.js';
import type { Context } from './context.js';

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

export type Command = {
  fingerprint: string;
  /** What a new id is made from. */
  title: string;
} & ({ kind: 'run'; terms: RunTerms } | ({ kind: 'batch' } & BatchCommand));

/** The command's id: the one given, the one that it had, or a new one. */
export async function chooseId(context: Context, command: Command, options: IdOptions): Promise<string> {
  if (options.id !== undefined) return checkGivenId(context.store, command, options.id, options.again);
  const commands = await commandLog(context.store, command.fingerprint).skipToEnd();
  const maxAgeMs = command.kind === 'batch' ? command.request.maxAgeMs : undefined;
  const record = {
    type: 'command',
    id: newId(command.title),
    taskQueue: context.queueFor(options.taskQueue) ?? null,
  } as const;
  for (;;) {
    const seen = commands.length;
    const latest = await latestOf(context, command, commands, options);
    if (latest && (await isCarriedOn(context, latest, command, options))) {
      const { id, header } = latest.state;
      if (header && !(isYounger(header.at) && isYounger(header.at, maxAgeMs)))
        context.config.onNotice(olderWorkNotice(id, Date.now() - Date.parse(header.at)));
      return id;
    }
    if (!(await commands.append(() => (commands.length === seen ? record : undefined)))) continue;
    const status = latest?.state.result?.overview.status;
    // Under a max age, the new batch is the way to finish what the last one left.
    if (latest && status && status !== 'completed' && status !== 'refused' && maxAgeMs === undefined) {
      context.config.onNotice(
        `Starting a new ${command.kind}. The earlier one is unfinished (${status}); to resume it: longhaul resume ${latest.state.id}`,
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
  const commands = await commandLog(context.store, command.fingerprint).skipToEnd();
  const latest = await latestOf(context, command, commands, options);
  return latest && (await isCarriedOn(context, latest, command, options)) ? latest.state.id : undefined;
}

/** Workers on another queue may have other tools, keys and users, so their work is not this command's. */
function isOnQueue(context: Context, begunOn: string | null, { taskQueue }: IdOptions): boolean {
  return begunOn === null || begunOn === context.queueFor(taskQueue);
}

async function isCarriedOn(
  context: Context,
  log: Log,
  command: Command,
  { again }: IdOptions,
): Promise<boolean> {
  if (command.kind === 'run') return log.kind === 'run' && carriesOnRun(log.state, command.terms, again);
  return log.kind === 'batch' && carriesOnBatch(context, log, command);
}

async function latestOf(
  context: Context,
  command: Command,
  commands: CommandLog,
  options: IdOptions,
): Promise<Log | undefined> {
  const { kind } = command;
  // With `--again` or `--since`, the command starts even if the record of the last one is damaged.
  const startsAnyway = options.again === true || (kind === 'batch' && command.request.since !== undefined);
  let isNewest = true;
  for await (const record of commands.newestFirst()) {
    if (record instanceof DamageError && isNewest) {
      if (startsAnyway) return undefined;
      throw new LonghaulError(
        `${record.message} It said which ${kind} this command began. Find that with \`longhaul ls\` and resume it, or start anew with --again.`,
      );
    }
    isNewest = false;
    if (record instanceof DamageError) continue;
    const { id, taskQueue } = record;
    if (taskQueue !== undefined && !isOnQueue(context, taskQueue, options)) continue;
    const log = context.store.log({ kind, id });
    try {
      await log.sync();
    } catch (error) {
      const { header } = log.state;
      const problem = problemWith(log, error);
      // The damage does not matter if the command would start anew anyway.
      if (startsAnyway || (header && !isYounger(header.at))) return undefined;
      throw new LonghaulError(problem, { cause: error });
    }
    const [first] = log.state.executions;
    if (taskQueue !== undefined || !first || first.owner || isOnQueue(context, first.taskQueue, options))
      return log;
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
  const batch = log ? undefined : await batchWithJob(store, id);
  if (batch !== undefined)
    throw new LonghaulError(`The id ${id} belongs to a job of the batch ${batch}. Choose another.`);
  return id;
}
