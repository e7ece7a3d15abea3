import { readConfig } from '../config.js';
import type { BatchSettings } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { Execution } from '../core/log/executions.js';
import { Context } from '../lifecycle/context.js';
import { load, notFound } from '../queries/reader.js';
import { nightsOf } from '../store/nights.js';
import { type Log, openStore } from '../store/store.js';
import { say } from './terminal.js';

export interface Located {
  id: string;
  kind: 'run' | 'batch';
  demo: boolean;
  /** The batch whose job it is. */
  batch?: string;
  execution: (Execution & Partial<BatchSettings>) | undefined;
}

export function storeFor(demo: boolean | undefined): string {
  const config = readConfig();
  return demo ? config.demoStore : config.store;
}

/** Finds an id among the real runs, or failing that among the demos. */
export async function lookUp(id: string): Promise<{ log: Log; demo: boolean } | undefined> {
  for (const demo of [false, true]) {
    const log = await (await openStore(storeFor(demo))).find(id);
    if (log) return { log, demo };
  }
  return undefined;
}

export async function locate(id: string): Promise<Located> {
  const found = await lookUp(id);
  if (!found) throw notFound(await openStore(storeFor(false)), `run or batch ${id}`);
  const { kind, state } = await load(found.log);
  const batch = state.header?.type === 'job' ? state.header.batch : undefined;
  return { id, kind, batch, demo: found.demo, execution: state.execution };
}

/** The same, where the name of a schedule stands for its latest night. */
export async function locateOrNight(name: string): Promise<Located> {
  if (await lookUp(name)) return locate(name);
  const store = await openStore(storeFor(false));
  const [night] = await nightsOf(store, name);
  if (night === undefined && (await store.ids('schedules')).includes(name))
    throw new LonghaulError(
      `The schedule ${name} has had no night yet. To start one: longhaul schedule trigger ${name}`,
    );
  return locate(night ?? name);
}

/** For what needs the store and Temporal, and neither a worker nor all that starts a run. */
export async function withContext<T>(
  demo: boolean | undefined,
  use: (context: Context) => Promise<T>,
): Promise<T> {
  const context = await Context.open({ store: storeFor(demo), onNotice: say });
  return use(context).finally(() => context.close());
}
