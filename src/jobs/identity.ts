/** Ids, and the fingerprint by which the same command is recognised. */
import { createHash, randomBytes } from 'node:crypto';
import { LonghaulError } from '../core/errors.js';
import type { PinnedJob } from '../core/job/job.js';
import { canonicalJson } from '../core/text.js';

const ID = /^[A-Za-z0-9][\w.:-]{0,119}$/;

export function checkId(id: string): string {
  if (ID.test(id)) return id;
  throw new LonghaulError(
    `${JSON.stringify(id)} cannot be an id. Use up to 120 letters, digits and . _ - : and begin with a letter or digit.`,
  );
}

/** A few words of the title, then enough randomness that two stores on one server never collide. */
export function newId(title: string): string {
  return `${slugOf(title) || 'run'}-${randomBytes(4).toString('hex')}`;
}

/** Letters that Unicode does not split into a plain letter and an accent. */
const PLAIN: Record<string, string> = {
  ø: 'o',
  æ: 'ae',
  œ: 'oe',
  ß: 'ss',
  ł: 'l',
  đ: 'd',
  ð: 'd',
  þ: 'th',
  ı: 'i',
};

/** A batch finds its stored jobs by ids made from this, so it must never change for the same input. */
export function slugOf(text: string): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .replace(/\p{L}/gu, (letter) => PLAIN[letter] ?? letter)
      .match(/[a-z0-9]+/g) ?? [];
  return words.slice(0, 5).join('-').slice(0, 32).replace(/-$/, '');
}

/**
 * Recognises a command by what the user wrote. Limits, the check and the repair are left out, so that changing
 * them carries the run on.
 * Stored runs are found by this value: it must never change for the same input.
 */
export function fingerprintOf(jobs: PinnedJob[], toolsModule?: string): string {
  const hash = createHash('sha256').update(JSON.stringify(toolsModule ?? null));
  for (const { limits, check, repair, ...job } of jobs) hash.update(canonicalJson(job));
  return hash.digest('hex').slice(0, 32);
}
