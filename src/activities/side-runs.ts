import type { PoolSettings, Round } from '../core/pool/protocol.js';
import type { Ref } from '../core/protocol.js';
import type { WantedTask } from '../core/log/side-runs.js';
import { nextRound } from '../lifecycle/side-runs.js';
import { assertOpen } from '../lifecycle/worker-checks.js';
import { POOL_RULES } from './batch.js';
import type { Dependencies } from './dependencies.js';

export async function planSideRuns(
  { store, cheapModel, prices, logs, isSearchable }: Dependencies,
  input: Ref & { wanted: WantedTask; tried: string[] },
): Promise<PoolSettings & Round> {
  const log = await logs.open(input);
  assertOpen(log.state, input);
  return {
    ...(await nextRound({ store, cheapModel, prices }, log, input.wanted, input.tried)),
    spentMicros: 0,
    jobsRun: 0,
    rules: POOL_RULES,
    searchable: await isSearchable('LonghaulStatus', 'LonghaulTag'),
  };
}
