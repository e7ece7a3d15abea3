/** The part of a client that only reads. `ls` loads only this, which halves its start-up time. */
import type { Settings } from '../config.js';
import type { Overview } from '../core/job/result.js';
import { Context } from '../lifecycle/context.js';
import { list, type ListFilter } from '../queries/list.js';
import { newest } from '../queries/newest.js';

export interface Browser {
  /** The runs and batches in the store, newest first. */
  list(filter?: ListFilter): Promise<Overview[]>;
  /** @internal The newest of them, without the completed jobs of batches. It reads nothing older. */
  newest(count: number, tag?: string): ReturnType<typeof newest>;
}

export function browserOf(context: Context): Browser {
  return { list: (filter) => list(context, filter), newest: (count, tag) => newest(context, count, tag) };
}

export async function browse<T>(settings: Settings, use: (browser: Browser) => Promise<T>): Promise<T> {
  const context = await Context.open(settings);
  return use(browserOf(context)).finally(() => context.close());
}
