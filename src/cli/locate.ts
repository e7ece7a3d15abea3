import { kindOf, notFound } from '../client/inventory.js';
import { readConfig } from '../config.js';
import type { Execution } from '../core/executions.js';
import { openStore } from '../store/store.js';

export interface Located {
  id: string;
  kind: 'run' | 'batch';
  demo: boolean;
  execution: Execution | undefined;
}

export function storeFor(demo: boolean | undefined): string {
  const config = readConfig();
  return demo ? config.demoStore : config.store;
}

/** Finds an id among the real runs, or failing that among the demos. */
export async function locate(id: string): Promise<Located> {
  for (const demo of [false, true]) {
    const store = await openStore(storeFor(demo));
    const kind = await kindOf(store, id);
    if (kind) return { id, kind, demo, execution: (await store[kind](id).sync()).state.execution };
  }
  throw notFound(await openStore(storeFor(false)), `run or batch ${id}`);
}
