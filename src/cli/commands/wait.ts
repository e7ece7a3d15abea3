import { type Located, locateOrNight, lookUp } from '../../client/locate.js';
import { EXIT } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { isNightStored } from '../nights.js';
import { assertFlagsFit } from '../resuming.js';
import { handleOf, withSession } from '../session.js';
import { printError } from '../terminal.js';
import { followBatch } from '../views/batch.js';
import { followRun } from '../views/run.js';

export async function wait(name: string, flags: FollowFlags & { timeout?: string }): Promise<number> {
  const options = { timeout: flags.timeout, from: Date.now() };
  if (!(await isNightStored(name, options))) return timedOut(name, flags);
  const found = await locateOrNight(name);
  const { id, kind, demo } = found;
  assertFlagsFit(found, flags);
  return withSession({ demo, standing: true }, async (longhaul) => {
    const handle = await handleOf(longhaul, { id, kind });
    const outcome = await handle.wait(options);
    if (outcome === 'ended')
      return 'approve' in handle
        ? followRun(longhaul, handle, flags)
        : followBatch(handle, { ...flags, workerOut: found.execution?.out });
    if (outcome === 'timeout') return timedOut(id, flags);
    printError({ reason: outcome, message: await explainDeath(await locateOrNight(id)) }, flags);
    return EXIT.unfinished;
  });
}

function timedOut(id: string, flags: FollowFlags): number {
  const message = `${id} has not ended yet, and goes on. To wait longer: longhaul wait ${id}`;
  printError({ reason: 'timeout', message }, flags);
  return EXIT.timeout;
}

async function explainDeath({ id, batch, table, execution }: Located): Promise<string> {
  // A list's table can have had another worker than its search. The one that died is the later.
  const ofTable = table === undefined ? undefined : (await lookUp(table))?.log;
  const later = (await ofTable?.sync())?.state.execution;
  const log = (later && later.at > (execution?.at ?? '') ? later : execution)?.owner?.log;
  const where = log === undefined ? '' : ` Its log is ${log}.`;
  return `The worker that ran ${id} has died.${where} Nothing stored is lost. To continue: longhaul resume ${batch ?? id}`;
}
