/**
 * The monthly spending caps of a store, and what a month has counted against them. Each request holds money before it
 * is sent, and is charged when it ends. A month is counted from its first cap to its end.
 */
import type { Stamped } from './executions.js';

/** In a cap, null means all work. In a charge, it means work without a tag. */
type Tag = string | null;

export interface CapRecord {
  type: 'cap';
  tag: Tag;
  /** Null removes the cap. */
  micros: number | null;
}

export class CapSettings {
  readonly micros = new Map<Tag, number>();
  #changedAt = '';

  apply({ tag, micros, at }: Stamped<CapRecord>): void {
    if (micros === null) this.micros.delete(tag);
    else this.micros.set(tag, micros);
    this.#changedAt = at;
  }

  /**
   * Whether this month's requests are counted. Counting goes on after the last cap is removed, since another may be
   * set.
   */
  get countsThisMonth(): boolean {
    return this.micros.size > 0 || this.#changedAt.startsWith(thisMonth());
  }
}

export interface CapCharge {
  tag: Tag;
  micros: number;
}

export interface Hold extends CapCharge {
  /** The attempt that uses the hold stores this id. */
  id: string;
  run: string;
  /** Its request is not sent on less, even when it is the only one. */
  mustFit?: true;
  /** Its worker is gone, so it counts as spent. That worker's own charge still replaces it, if it ever comes. */
  isAbandoned?: true;
}

export type LedgerRecord =
  | { type: 'holds'; holds: Hold[] }
  | ({ type: 'charge'; hold: string } & CapCharge)
  /** What the month bought before its first cap. A later such record replaces it. */
  | { type: 'uncapped'; charges: CapCharge[] }
  /** A snapshot: the sum of all records up to some number. */
  | { type: 'ledger'; spent: [Tag, number][]; uncapped: CapCharge[]; holds: Hold[] };

/** Where the month stands against one cap. */
export interface Standing {
  tag: Tag;
  capMicros: number;
  spentMicros: number;
  heldMicros: number;
}

export class Ledger {
  readonly holds = new Map<string, Hold>();
  /** The holds that have been charged since the snapshot that this ledger began with. */
  readonly charged = new Set<string>();
  #spent = new Map<Tag, number>();
  #uncapped: CapCharge[] = [];

  get snapshot(): LedgerRecord {
    const holds = [...this.holds.values()];
    return { type: 'ledger', spent: [...this.#spent], uncapped: this.#uncapped, holds };
  }

  apply(record: LedgerRecord): void {
    if (record.type === 'charge') {
      this.holds.delete(record.hold);
      this.charged.add(record.hold);
      this.#spent.set(record.tag, (this.#spent.get(record.tag) ?? 0) + record.micros);
    } else if (record.type === 'uncapped') {
      this.#uncapped = record.charges;
    } else {
      for (const hold of record.holds) this.holds.set(hold.id, hold);
    }
    if (record.type === 'ledger') {
      this.#spent = new Map(record.spent);
      this.#uncapped = record.uncapped;
    }
  }

  /** Where the month stands against each of these caps. */
  standings(caps: Iterable<[Tag, number]>): Standing[] {
    const holds = [...this.holds.values()];
    const held = holds.filter(({ isAbandoned }) => !isAbandoned);
    const spent = [
      ...[...this.#spent].map(([tag, micros]) => ({ tag, micros })),
      ...this.#uncapped,
      ...holds.filter(({ isAbandoned }) => isAbandoned),
    ];
    return [...caps].map(([tag, capMicros]) => {
      const sumOf = (charges: CapCharge[]): number =>
        charges.reduce((sum, charge) => sum + (covers(tag, charge.tag) ? charge.micros : 0), 0);
      return { tag, capMicros, spentMicros: sumOf(spent), heldMicros: sumOf(held) };
    });
  }
}

export function covers(cap: Tag, tag: Tag): boolean {
  return cap === null || cap === tag;
}

const NEAR = 0.8;

export function isNear({ spentMicros, capMicros }: Standing): boolean {
  return spentMicros >= capMicros * NEAR;
}

export function isReached({ spentMicros, capMicros }: Standing): boolean {
  return spentMicros >= capMicros;
}

/** Whether a request that holds this much may be sent. What is left at the end goes to one request at a time. */
export function admission(standings: Standing[], { micros, mustFit }: Hold): 'send' | 'wait' | 'stop' {
  if (standings.some(isReached)) return 'stop';
  if (mustFit && standings.some(({ capMicros, spentMicros }) => spentMicros + micros > capMicros))
    return 'stop';
  const hasRoom = ({ capMicros, spentMicros, heldMicros }: Standing): boolean =>
    heldMicros === 0 || spentMicros + heldMicros + micros <= capMicros;
  return standings.every(hasRoom) ? 'send' : 'wait';
}

/** As YYYY-MM. It is in UTC, so that all machines agree on it. */
export function thisMonth(): string {
  return new Date().toISOString().slice(0, 'YYYY-MM'.length);
}
