import type { RunHandle } from '../../client/run-handle.js';
import type { ResumeOptions } from '../../lifecycle/runs.js';
import { locate } from '../locate.js';
import { followRun } from '../views/run.js';
import { asItWasStarted, type ResumeFlags } from './resume.js';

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
  return asItWasStarted(await locate(id), flags, async ({ longhaul, options, out }) => {
    const handle = await longhaul.getRun(id);
    await record(handle, options);
    return followRun(longhaul, handle, { ...flags, out });
  });
}
