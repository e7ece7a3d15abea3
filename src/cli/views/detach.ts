import { EXIT } from '../exit-codes.js';
import type { FollowFlags } from '../flags.js';
import { print, printJson, say } from '../terminal.js';

export function detach({ id, url }: { id: string; url: string | null }, { json }: FollowFlags): number {
  if (json) printJson({ id });
  else print(id);
  say(`To collect the result: longhaul wait ${id}`);
  if (url !== null) say(url);
  return EXIT.ok;
}
