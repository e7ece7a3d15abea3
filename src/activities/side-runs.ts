import type { PoolSettings, Round } from '../core/pool/protocol.js';
import type { Ref } from '../core/protocol.js';
import type { WantedTask } from '../core/log/side-runs.js';
import { assertOpen } from '../lifecycle/guards.js';
import { nextRound, SIDE_RUNS_AT_ONCE } from '../lifecycle/side-runs.js';
import { POOL_RULES } from './batch.js';
import type { Dependencies } from './dependencies.js';

export async function planSideRuns(
  { store, cheapModel, logs, isSearchable }: Dependencies,
  input: Ref & { wanted: WantedTask; tried: string[] },
): Promise<PoolSettings & Round> {
  const log = await logs.open(input);
  assertOpen(log.state, input);
  return {
    ...(await nextRound({ store, cheapModel }, log, input.wanted, input.tried)),
    concurrency: SIDE_RUNS_AT_ONCE,
    spentMicros: 0,
    jobsRun: 0,
    rules: POOL_RULES,
    searchable: await isSearchable('LonghaulStatus', 'LonghaulTag'),
  };
}
