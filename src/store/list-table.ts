/** A list's table has a log of its own, because it can be asked for long after the search has ended. */
import type { ListTableRecord, TableRequest } from '../core/log/list-table.js';
import { Journal } from './journal.js';
import type { RunLog, Store } from './store.js';

class ListTable {
  request: TableRequest | undefined;
  /** The request is for a table that nobody has started or cancelled yet. */
  isOpen = false;
  /** The batch that was started last. */
  id: string | undefined;

  apply(record: ListTableRecord): void {
    if (record.type === 'table_request') this.request = record.request;
    else this.id = record.id ?? this.id;
    this.isOpen = record.type === 'table_request' && record.request.row !== undefined;
  }
}

export function tableLogOf(store: Store, list: RunLog): Promise<Journal<ListTableRecord, ListTable>> {
  return new Journal<ListTableRecord, ListTable>(
    store.records,
    `${list.folder}/table`,
    new ListTable(),
  ).sync();
}
