/** `approve` and `deny`. */
import { locate } from '../../client/locate.js';
import { LonghaulError } from '../../core/errors.js';
import type { ResumeOptions, RunHandle } from '../../index.js';
import { asItWasStarted, type ResumeFlags } from '../resuming.js';
import { followRun } from '../views/run.js';

export function approve(id: string, flags: ResumeFlags & { by?: string }): Promise<number> {
  return decide(id, flags, (handle, options) => handle.approve({ ...options, by: flags.by }));
}

export function deny(id: string, flags: ResumeFlags & { reason?: string; by?: string }): Promise<number> {
  return decide(id, flags, (handle, options) =>
    handle.deny({ ...options, reason: flags.reason, by: flags.by }),
  );
}

async function decide(
  id: string,
  flags: ResumeFlags,
  record: (handle: RunHandle, options: ResumeOptions) => Promise<void>,
): Promise<number> {
  const found = await locate(id);
  if (found.kind === 'batch')
    throw new LonghaulError(
      `${id} is a batch, and each job is decided by its own id. To see which wait: longhaul show ${id}`,
    );
  return asItWasStarted(found, flags, async ({ longhaul, options, out }) => {
    const handle = await longhaul.getRun(id);
    await record(handle, options);
    return followRun(longhaul, handle, { ...flags, out });
  });
}
