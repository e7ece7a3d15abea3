import { createHash } from 'node:crypto';
import type { DamageError } from '../core/errors.js';
import type { CommandRecord } from '../core/log/format.js';
import { Journal } from './journal.js';
import { folderOf } from './paths.js';
import type { Store } from './store.js';

class CommandIds {
  /** Newest first. */
  readonly entries: CommandRecord[] = [];
  /** Of the newest record. An older one no longer decides anything. */
  damage: DamageError | undefined;

  apply(record: CommandRecord): void {
    this.entries.unshift(record);
    this.damage = undefined;
  }

  skip(damage: DamageError): void {
    this.damage = damage;
  }
}

export type CommandLog = Journal<CommandRecord, CommandIds>;

/** The ids that one command has had. Two terminals that race to add one end up with the same. */
export function commandLog(store: Store, fingerprint: string): CommandLog {
  return new Journal(store.records, folderOf('commands', fingerprint), new CommandIds());
}

/** The batches that have been made from the file at one path, whatever it held. */
export function fileLog(store: Store, path: string): CommandLog {
  return commandLog(store, `file-${createHash('sha256').update(path).digest('hex').slice(0, 32)}`);
}
