import { isDeepStrictEqual } from 'node:util';
import type { LiveStatus } from '../core/job/result.js';
import { attemptInFlight, totalsOf } from '../core/job/totals.js';
import type { RunState } from '../core/log/run-state.js';
import type { SideSpend } from '../core/log/side-runs.js';
import type { RunLog, Store } from '../store/store.js';
import { mapInOrder } from './reader.js';

/** What a run's side runs have come to since its log last counted them. */
export async function newSideSpend(
  store: Store,
  run: RunState,
  live: LiveStatus = 'interrupted',
): Promise<SideSpend[]> {
  const unfinished = run.sideRuns.all.filter(
    ({ spend }) => spend?.status !== 'completed' && spend?.status !== 'refused',
  );
  const changes = await mapInOrder(unfinished, async ({ id, spend: before }): Promise<SideSpend[]> => {
    const { state: side } = await store.run(id).sync();
    if (!side.execution) return [];
    const { usage, costUsd, lost } = totalsOf(
      side,
      live === 'running' && !side.result ? attemptInFlight(side, live) : undefined,
    );
    const spend: SideSpend = {
      id,
      status: side.result?.outcome.status ?? 'interrupted',
      usage,
      costUsd,
      lost,
    };
    return isDeepStrictEqual(spend, before) ? [] : [spend];
  });
  return changes.flat();
}

/** A run to look at, and never to write to: it has what its side runs have done up to now, which its log may lack. */
export async function runAsItStands(store: Store, log: RunLog, live: LiveStatus): Promise<RunState> {
  if (log.state.result || log.state.sideRuns.all.length === 0) return log.state;
  const { state: run } = await store.run(log.state.id).sync();
  run.sideRuns.apply({ type: 'side_spend', runs: await newSideSpend(store, run, live) });
  return run;
}
