/** Finds how much of the start of a job's request it shares with its neighbours in the batch, for the prompt cache. */
import type { PinnedJob, SharedOpening } from '../core/job/job.js';
import type { ManifestEntry } from '../core/log/batch.js';
import { isBlank } from '../core/text.js';
import { promptOf } from './prompt.js';

/** The API caches nothing under 512 tokens. */
const LEAST_CHARACTERS = 1500;

/** Undefined if too little is shared to be worth a cache mark. Nothing is moved: a prompt may rely on the order. */
export function sharedOpeningOf(
  entry: ManifestEntry,
  neighbours: ManifestEntry[],
  date: string,
): SharedOpening | undefined {
  const { job } = entry;
  // A job that gives its own content blocks sets its own cache marks.
  if (job.prompt === undefined || Array.isArray(job.system)) return undefined;
  const others = neighbours.filter(
    (other) => other.job.system === job.system && other.job.model === job.model,
  );
  if (others.length === 0) return undefined;

  const files = hashesOf(job);
  const blocks = Math.min(...others.map((other) => commonLength(files, hashesOf(other.job))));
  const prompt = promptOf(entry, date);
  const common = Math.min(...others.map((other) => commonLength(prompt, promptOf(other, date))));
  const lineEnd = prompt.lastIndexOf('\n', common - 1);
  const canSplit = !isBlank(prompt.slice(0, lineEnd)) && !isBlank(prompt.slice(lineEnd));
  if (blocks === files.length && lineEnd >= LEAST_CHARACTERS && canSplit)
    return { blocks, characters: lineEnd };

  const instructions = (job.system ?? '') + JSON.stringify(job.columns ?? '');
  return blocks > 0 || instructions.length >= LEAST_CHARACTERS ? { blocks } : undefined;
}

function hashesOf({ attachments = [] }: PinnedJob): string[] {
  return attachments.map(({ name, sha256 }) => `${sha256} ${name}`);
}

function commonLength(a: ArrayLike<string>, b: ArrayLike<string>): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length += 1;
  return length;
}
