/** A link to the Temporal UI's list of some of a batch's runs: the newest execution of each, and nothing else. */
import type { BatchState } from '../core/log/batch.js';
import type { RunState } from '../core/log/run-state.js';
import type { Store } from '../store/store.js';
import { streamInOrder } from './reader.js';

export interface RunsLink {
  url: string;
  /** How many runs it lists, and how many more did not fit. */
  listed: number;
  unlisted: number;
}

/** Many servers and proxies refuse a URL of over 8 KB. */
const MAX_URL_CHARACTERS = 7000;

/** It asks by id and time alone, so it works on a cluster without our search attributes. */
export async function linkToRuns(store: Store, batch: BatchState, ids: string[]): Promise<RunsLink | null> {
  const list = batch.execution?.workflowsUrl;
  if (!list) return null;
  const idsBySince = new Map<string | undefined, string[]>();
  let link: RunsLink | null = null;
  let seen = 0;
  for await (const run of streamInOrder(ids, (id) => store.readRunIfIntact(id))) {
    seen += 1;
    if (!run?.execution) continue;
    const since = newestSince(run, batch);
    idsBySince.set(since, [...(idsBySince.get(since) ?? []), run.id]);
    const url = `${list}?${new URLSearchParams({ query: queryOf(idsBySince) }).toString()}`;
    if (link && url.length > MAX_URL_CHARACTERS) return { ...link, unlisted: ids.length - seen + 1 };
    link = { url, listed: [...idsBySince.values()].flat().length, unlisted: 0 };
  }
  return link;
}

/**
 * A time that lies between the start of the run's newest execution and that of the one before. Undefined if it has only
 * one.
 */
function newestSince({ executions }: RunState, batch: BatchState): string | undefined {
  const [previous, newest] = executions.slice(-2);
  if (!previous || !newest) return undefined;
  // A child starts after its batch's record is written, and before its own.
  const parent = batch.executions.find(({ token }) => token === newest.token);
  return parent?.at ?? new Date((Date.parse(previous.at) + Date.parse(newest.at)) / 2).toISOString();
}

function queryOf(idsBySince: Map<string | undefined, string[]>): string {
  const groups = [...idsBySince].map(([since, ids]) => {
    const named = `WorkflowId IN (${ids.map((id) => JSON.stringify(id)).join(',')})`;
    return since === undefined ? named : `(${named} AND StartTime>="${since}")`;
  });
  return `(${groups.join(' OR ')}) AND ExecutionStatus!="ContinuedAsNew"`;
}
