import { unescape } from 'node:querystring';
import type { Storage } from './storage.js';

/** A name as one path element, whatever it holds. */
export function folderOf(parent: string, name: string): string {
  return `${parent}/${encodeURIComponent(name).replace(/^\./, '%2E')}`;
}

/** The names inside a folder. What `folderOf` did not make, such as a file manager's copy, is left out. */
export async function namesIn(storage: Storage, parent: string): Promise<string[]> {
  const isOurs = (element: string): boolean => folderOf(parent, unescape(element)) === `${parent}/${element}`;
  return (await storage.list(parent)).filter(isOurs).map((element) => unescape(element));
}
