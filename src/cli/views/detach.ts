import type { BatchHandle, RunHandle } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { print, printJson, say } from '../terminal.js';
import { tryOwedWebhook } from './owed-webhook.js';

export async function detach(
  handle: RunHandle | BatchHandle,
  { json, out, taskQueue }: FollowFlags & { out?: string },
): Promise<number> {
  const { id, url } = handle;
  await finishIfStored(handle, taskQueue === undefined ? out : undefined);
  if (json) printJson({ id });
  else print(id);
  say(`To collect the result: longhaul wait ${id}`);
  if (url !== null) say(url);
  return EXIT.ok;
}

/** If the result was already stored, no worker starts. The command must then deliver it, and start a list's table. */
export async function finishIfStored(
  handle: RunHandle | BatchHandle,
  out: string | undefined,
): Promise<void> {
  const list = 'table' in handle ? handle.table : undefined;
  const hasEnded = async (): Promise<boolean> =>
    'approve' in handle
      ? (await handle.details()).result !== null
      : (await handle.wait({ timeout: '0s' })) === 'ended';
  const page = out !== undefined && (await hasEnded()) && (await handle.report(out));
  if ('approve' in handle) await tryOwedWebhook(handle, page || undefined);
  const table = await list?.start();
  if (page && table && (await table.wait({ timeout: '0s' })) === 'ended') await table.report(out);
  if (page) say(`Report: ${page}`);
}
