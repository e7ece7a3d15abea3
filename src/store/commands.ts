import { Journal } from './journal.js';
import { folderOf, type Store } from './store.js';

interface CommandRecord {
  type: 'command';
  id: string;
}

class LatestId {
  id: string | undefined;

  apply(record: CommandRecord): void {
    this.id = record.id;
  }
}

/** The ids that one command has had. Two terminals that race to add one end up with the same. */
export function commandLog(store: Store, fingerprint: string): Journal<CommandRecord, LatestId> {
  return new Journal(store.storage, folderOf('commands', fingerprint), new LatestId());
}
