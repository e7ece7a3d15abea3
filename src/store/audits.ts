/** The samples that were drawn from a batch, and its audits. */
import type { ColumnAudit } from '../core/job/audit.js';
import type { AuditRecord, DrawnCell } from '../core/log/review.js';
import { Journal } from './journal.js';
import type { BatchLog, Store } from './store.js';

export class Audits {
  /** Newest first. */
  readonly samples: DrawnCell[][] = [];
  /** By column. */
  readonly latest = new Map<string, ColumnAudit>();

  apply(record: AuditRecord): void {
    if (record.type === 'sample') {
      this.samples.unshift(record.cells);
      return;
    }
    for (const each of record.columns)
      if (each.judged + each.notFound > 0) this.latest.set(each.column, each);
  }
}

export function auditsOf(store: Store, { folder }: BatchLog): Promise<Journal<AuditRecord, Audits>> {
  return new Journal<AuditRecord, Audits>(store.records, `${folder}/audits`, new Audits()).sync();
}
