/** The corrections of a series. They are in a folder of their own, so they outlive its batches. */
import { LRUCache } from 'lru-cache';
import type { Column } from '../core/job/columns.js';
import type { Correction } from '../core/job/corrections.js';
import type { BatchState } from '../core/log/batch.js';
import type { Stamped } from '../core/log/executions.js';
import type { CellEdit, CorrectionRecord } from '../core/log/review.js';
import { Journal } from './journal.js';
import { folderOf } from './paths.js';
import { type Series, seriesNameOf, seriesOf } from './series.js';
import type { Store } from './store.js';

export interface StoredEdit extends CellEdit, Correction {
  batch: string;
}

export class Edits {
  /** Oldest first. */
  readonly all: StoredEdit[] = [];
  /** The columns whose description has been another's too. No correction passes between such columns. */
  readonly shared: Column[] = [];
  readonly #byKey = new Map<string | undefined, StoredEdit[]>();
  readonly #bySubject = new Map<string, StoredEdit[]>();

  apply(record: Stamped<CorrectionRecord>): void {
    if (record.type === 'shared_descriptions') {
      this.shared.push(...record.columns);
      return;
    }
    if (record.type === 'confirmations') {
      for (const { number, asOf } of record.edits) this.#edit(number).confirmedAt ??= asOf;
      return;
    }
    const { batch, at } = record;
    for (const edit of record.edits) {
      const stored = { ...edit, number: this.all.length, batch, at };
      const { key, subject } = edit.row;
      this.all.push(stored);
      if (key !== undefined) this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), stored]);
      this.#bySubject.set(subject, [...(this.#bySubject.get(subject) ?? []), stored]);
    }
  }

  /** All edits of a row, oldest first. Rows are the same if their keys are or, where one has none, their subjects. */
  ofRow({ key, subject }: CellEdit['row']): StoredEdit[] {
    const alike = (this.#bySubject.get(subject) ?? []).filter(
      ({ row }) => key === undefined || row.key === undefined,
    );
    return [...(this.#byKey.get(key) ?? []), ...alike].sort((a, b) => a.number - b.number);
  }

  /** The row's edits that have not been replaced or undone: now, or at the ISO time `then`. */
  inForce(row: CellEdit['row'], then?: string): StoredEdit[] {
    return inForceAmong(this.ofRow(row).filter(({ at }) => then === undefined || at <= then));
  }

  allInForce(): StoredEdit[] {
    return inForceAmong(this.all);
  }

  #edit(number: number): StoredEdit {
    const edit = this.all[number];
    if (!edit) throw new Error(`there is no edit ${number}`);
    return edit;
  }
}

function inForceAmong(edits: StoredEdit[]): StoredEdit[] {
  const replaced = new Set(edits.map(({ replaces }) => replaces));
  return edits.filter(({ number, value, was }) => value !== was && !replaced.has(number));
}

export type CorrectionLog = Journal<CorrectionRecord, Edits>;

/** Every job of a batch asks for its corrections, so the logs stay open, and each call reads only new records. */
const openLogs = new WeakMap<Store, LRUCache<string, CorrectionLog>>();

export function correctionsOf(store: Store, batch: BatchState): Promise<CorrectionLog> {
  return correctionsOfSeries(store, seriesOf(batch));
}

export function correctionsOfSeries(store: Store, series: Series): Promise<CorrectionLog> {
  const logs = openLogs.get(store) ?? new LRUCache({ max: 20 });
  const name = seriesNameOf(series);
  const log = logs.get(name) ?? new Journal(store.records, folderOf('corrections', name), new Edits());
  openLogs.set(store, logs.set(name, log));
  return log.sync();
}
