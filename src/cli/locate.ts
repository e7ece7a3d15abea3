import { readConfig } from '../config.js';
import type { BatchSettings } from '../core/batch.js';
import type { Execution } from '../core/executions.js';
import { Context } from '../lifecycle/context.js';
import { load, notFound } from '../queries/reader.js';
import { type Log, openStore } from '../store/store.js';
import { say } from './terminal.js';

export interface Located {
  id: string;
  kind: 'run' | 'batch';
  demo: boolean;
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
  return { id, kind, demo: found.demo, execution: state.execution };
}

/** For what needs the store and Temporal, and neither a worker nor all that starts a run. */
export async function withContext<T>(
  demo: boolean | undefined,
  use: (context: Context) => Promise<T>,
): Promise<T> {
  const context = await Context.open({ store: storeFor(demo), onNotice: say });
  return use(context).finally(() => context.close());
}
