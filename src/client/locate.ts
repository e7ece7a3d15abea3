/** Finds what an id names, among real runs and demos, before a client is opened on the store that has it. */
import { readConfig } from '../config.js';
import type { BatchSettings } from '../core/log/batch.js';
import { LonghaulError, NotFoundError } from '../core/errors.js';
import type { Execution, Stamped } from '../core/log/executions.js';
import { batchWithJob } from '../queries/batch-jobs.js';
import { load, notFound } from '../queries/reader.js';
import { tableLogOf } from '../store/list-table.js';
import { nightsOf, scheduleOf } from '../store/nights.js';
import { type Log, openStore } from '../store/store.js';

export interface Located {
  id: string;
  kind: 'run' | 'batch';
  demo: boolean;
  /** The batch whose job it is. */
  batch?: string;
  /** It is a run of `find`. */
  isList: boolean;
  /** The batch that last filled that list's columns. */
  table?: string;
  execution: Stamped<Execution & Partial<BatchSettings>> | undefined;
}

export async function hasDemos(): Promise<boolean> {
  return (await (await openStore(storeFor(true))).ids('runs')).length > 0;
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
  if (!found) throw await whyMissing(id);
  const { kind, state } = await load(found.log);
  const batch = state.header?.type === 'job' ? state.header.batch : undefined;
  const isList = state.header?.type === 'job' && state.header.job.research.kind === 'list';
  const located = { id, kind, batch, isList, demo: found.demo, execution: state.execution };
  if (!isList || found.log.kind !== 'run' || !state.execution) return located;
  // A later `find` can name another folder for the table without a new execution of the search.
  const { request, id: table } = (await tableLogOf(await openStore(storeFor(found.demo)), found.log)).state;
  return {
    ...located,
    table,
    execution: { ...state.execution, ...(request && { clientOut: request.clientOut }) },
  };
}

async function whyMissing(id: string): Promise<NotFoundError> {
  const store = await openStore(storeFor(false));
  const batch = await batchWithJob(store, id);
  return batch === undefined
    ? notFound(store, `run or batch ${id}`)
    : new NotFoundError(`The job ${id} is not_started, so it has no run yet. See: longhaul show ${batch}`);
}

/** The schedule that has this name, or of which it is a night that the store does not have yet. */
export async function scheduleNamedBy(name: string): Promise<string | undefined> {
  if (await lookUp(name)) return undefined;
  const schedules = await (await openStore(storeFor(false))).ids('schedules');
  return schedules.find((schedule) => schedule === name || schedule === scheduleOf(name));
}

/** `locate`, where the name of a schedule stands for its latest night. */
export async function locateOrNight(name: string): Promise<Located> {
  if (await lookUp(name)) return locate(name);
  const [night] = await nightsOf(await openStore(storeFor(false)), name);
  if (night === undefined && (await scheduleNamedBy(name)) === name)
    throw new LonghaulError(
      `The schedule ${name} has no night in the store. To start one: longhaul schedule trigger ${name}`,
    );
  return locate(night ?? name);
}

/** `locateOrNight` for a command that works on cells, where a list stands for its table. */
export async function locateTable(name: string): Promise<Located> {
  const found = await locateOrNight(name);
  return found.table === undefined ? found : locate(found.table);
}
