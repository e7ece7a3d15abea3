/** The commands that add a task to a run or a batch that has its answers. */
import { locateOrNight } from '../../client/locate.js';
import type { BatchHandle, ResumeOptions, RunHandle } from '../../index.js';
import { followBatch } from '../views/batch.js';
import { followRun } from '../views/run.js';
import { asItWasStarted, assertFlagsFit, type ResumeFlags } from './resume.js';

export function check(name: string, flags: ResumeFlags & { model?: string }): Promise<number> {
  return addTask(name, flags, (handle, options) => handle.check({ ...options, model: flags.model }));
}

export function repair(name: string, flags: ResumeFlags & { column?: string[] }): Promise<number> {
  return addTask(name, flags, (handle, options) => handle.repair({ ...options, columns: flags.column }));
}

async function addTask(
  name: string,
  flags: ResumeFlags,
  start: (handle: RunHandle | BatchHandle, options: ResumeOptions) => Promise<void>,
): Promise<number> {
  const found = await locateOrNight(name);
  assertFlagsFit(found, flags);
  return asItWasStarted(found, flags, async ({ longhaul, options, out }) => {
    if (found.kind === 'run') {
      const handle = await longhaul.getRun(found.id);
      await start(handle, options);
      return followRun(longhaul, handle, { ...flags, out });
    }
    const handle = await longhaul.getBatch(found.id);
    await start(handle, options);
    return followBatch(handle, { ...flags, out });
  });
}
