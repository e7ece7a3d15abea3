import type { BatchHandle, RunHandle } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { print, printJson, say } from '../terminal.js';

export async function detach(
  handle: RunHandle | BatchHandle,
  { json, out, taskQueue }: FollowFlags & { out?: string },
): Promise<number> {
  const { id, url } = handle;
  // A stored result starts no worker that could write the folder.
  if (out !== undefined && taskQueue === undefined && (await handle.wait({ timeout: '0s' })) === 'ended')
    say(`Report: ${await handle.report(out)}`);
  if (json) printJson({ id });
  else print(id);
  say(`To collect the result: longhaul wait ${id}`);
  if (url !== null) say(url);
  return EXIT.ok;
}
