import { createHash } from 'node:crypto';
import type { CommandRecord } from '../core/log/format.js';
import { type Fold, Journal } from './journal.js';
import { folderOf } from './paths.js';
import type { Store } from './store.js';

/** These logs grow by a record a night, and are read from their end, so nothing is folded. */
const NO_STATE: Fold<CommandRecord> = { apply: () => undefined, skip: () => undefined };

export type CommandLog = Journal<CommandRecord, Fold<CommandRecord>>;

/** The ids that one command has had. Two terminals that race to add one end up with the same. */
export function commandLog(store: Store, fingerprint: string): CommandLog {
  return new Journal(store.records, folderOf('commands', fingerprint), NO_STATE);
}

/** The batches that have been made from the file at one path, whatever it held. */
export function fileLog(store: Store, path: string): CommandLog {
  return commandLog(store, `file-${createHash('sha256').update(path).digest('hex').slice(0, 32)}`);
}
