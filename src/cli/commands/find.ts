import { readFirstColumn } from '../../client/input.js';
import { LonghaulError } from '../../core/errors.js';
import { type BatchFlags, limitsOf, outOf, type StartFlags } from '../flags.js';
import { sessionFor, withSession } from '../session.js';
import { checkOutFolder, runOptionsOf, withFlags } from '../starting.js';
import { followRun } from '../views/run.js';

const DEMO_DESCRIPTION = 'European makers of sodium-ion cells';

interface Flags extends StartFlags, Pick<BatchFlags, 'out'> {
  require?: string[];
  limit?: number;
  exclude?: string[];
  rounds?: number;
  budget?: number;
  webhook?: string;
}

export async function find(description: string | undefined, flags: Flags): Promise<number> {
  const { require, limit, rounds, budget, webhook, exclude: files = [] } = flags;
  if (description === undefined && !flags.demo)
    throw new LonghaulError('Describe what to find, in quotes: longhaul find "Makers of sodium-ion cells"');
  const options = {
    ...withFlags({}, flags),
    ...(await runOptionsOf(flags)),
    ...outOf(flags),
    require,
    limit,
    rounds,
    webhook,
    exclude: (await Promise.all(files.map(namesIn))).flat(),
    budgetUsd: budget,
    limits: limitsOf(flags),
  };
  await checkOutFolder(flags, files, { hasList: true, hasTable: flags.column !== undefined, keys: [] });
  return withSession(sessionFor(flags), async (longhaul) =>
    followRun(longhaul, await longhaul.find(description ?? DEMO_DESCRIPTION, options), flags),
  );
}

async function namesIn(file: string): Promise<string[]> {
  const names = await readFirstColumn(file);
  if (names.length === 0) throw new LonghaulError(`${file} is empty, so it would exclude nothing.`);
  return names;
}
