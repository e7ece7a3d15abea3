/** The rule that the same command again means "carry on". */
import { LonghaulError } from '../core/errors.js';
import type { Executed } from '../core/executions.js';
import { checkId, newId } from '../jobs/identity.js';
import { commandLog } from '../store/commands.js';
import type { Context } from './context.js';

/** Under a day, so that a nightly command never gets yesterday's answer. */
const TAKE_UP_WITHIN_MS = 12 * 3_600_000;

export function isRecent({ at }: { at: string }): boolean {
  return Date.now() - Date.parse(at) < TAKE_UP_WITHIN_MS;
}

export interface IdOptions {
  /** Starting it again under this id carries it on, however old it is. @default made from the job */
  id?: string;
  /** Start anew although the same job has ended in the last 12 hours. */
  again?: boolean;
  /** @internal Part of what identifies a command. */
  toolsModule?: string;
}

export async function chooseId(
  context: Context,
  command: { kind: 'run' | 'batch'; fingerprint: string; title: string },
  { id, again = false }: IdOptions,
): Promise<string> {
  const { store, config } = context;
  const { kind, fingerprint, title } = command;
  const stateOf = async (name: string): Promise<Executed> => (await store[kind](name).sync()).state;

  if (id !== undefined) {
    const other = kind === 'run' ? 'batch' : 'run';
    if (await store[other](checkId(id)).peek())
      throw new LonghaulError(`The id ${id} belongs to a ${other}. Choose another.`);
    if (again && (await stateOf(id)).result) {
      throw new LonghaulError(
        `${id} has ended, and an id names one ${kind} for good. To run it again, give a new id or none.`,
      );
    }
    return id;
  }

  const commands = await commandLog(store, fingerprint).sync();
  const latest = commands.state.id;
  if (latest !== undefined) {
    const { header, result } = await stateOf(latest);
    if (!header || !result || (!again && isRecent(header))) return latest;
    const { status } = result.overview;
    if (status !== 'completed' && status !== 'refused') {
      config.onNotice(
        `Starting a new ${kind}. The earlier one is unfinished (${status}); to carry it on: longhaul resume ${latest}`,
      );
    }
  }
  const fresh = newId(title);
  await commands.append((state) => (state.id === latest ? { type: 'command', id: fresh } : undefined));
  return commands.state.id ?? fresh;
}
