import { locateOrNight } from '../../client/locate.js';
import { followBatch } from '../views/batch.js';
import { followRun } from '../views/run.js';
import { asItWasStarted, assertFlagsFit, type ResumeFlags } from './resume.js';

export async function check(name: string, flags: ResumeFlags & { model?: string }): Promise<number> {
  const found = await locateOrNight(name);
  const { id } = found;
  assertFlagsFit(found, flags);
  return asItWasStarted(found, flags, async ({ longhaul, options, out }) => {
    const checkOptions = { ...options, model: flags.model };
    if (found.kind === 'run') {
      const handle = await longhaul.getRun(id);
      await handle.check(checkOptions);
      return followRun(longhaul, handle, { ...flags, out });
    }
    const handle = await longhaul.getBatch(id);
    await handle.check(checkOptions);
    return followBatch(handle, { ...flags, out });
  });
}
