/** How a row is recognised in another batch of its series. Its position never counts. */
import type { ManifestEntry } from '../core/log/batch.js';
import { fingerprintOf } from './identity.js';

type Row = Pick<ManifestEntry, 'job' | 'vars'>;

/** Equal for rows that ask for the same research, whatever their keys, columns, limits and checks. */
export function researchIdOf({ job, vars }: Row, toolsModule: string | undefined): string {
  const written = { ...job, columns: undefined, vars };
  return fingerprintOf([written], toolsModule);
}

/** Equal for rows that ask the same question, on any model and with any settings. */
export function questionIdOf({ job: { prompt, messages }, vars }: Row): string {
  const question = { prompt, messages, vars };
  return fingerprintOf([question]);
}

/** The key, if the user gave it. */
export function ownKeyOf({ key, hasOwnKey }: ManifestEntry): string | undefined {
  return hasOwnKey ? key : undefined;
}

/** Identifies a row by its subject. It stays the same when the template is reworded or settings change. */
export interface RowName {
  key?: string;
  subject: string;
}

export function rowNameOf(entry: ManifestEntry): RowName {
  const { prompt, messages, attachments, tag } = entry.job;
  const { vars = {} } = entry;
  const files = attachments?.map(({ name }) => name);
  const subject = Object.keys(vars).length > 0 ? { tag, vars } : { tag, prompt, messages, files };
  return { key: ownKeyOf(entry), subject: fingerprintOf([subject]) };
}
