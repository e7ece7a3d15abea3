import { messageOf } from '../../core/errors.js';
import type { RunHandle } from '../../index.js';
import { say, warn } from '../terminal.js';

export async function callOwedWebhook(handle: RunHandle, page: string | undefined): Promise<void> {
  if (await handle.callOwedWebhook(page))
    say(`${handle.id} had ended without its webhook, which is now called.`);
}

/** For a command that has a result to print, which a webhook that fails does not change. */
export function tryOwedWebhook(handle: RunHandle, page: string | undefined): Promise<void> {
  return callOwedWebhook(handle, page).catch((error: unknown) => {
    warn(`warning: ${messageOf(error)}`);
  });
}
