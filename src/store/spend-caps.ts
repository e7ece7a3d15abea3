/**
 * Where the caps and each month's ledger are kept. They are apart from the runs, so pruning a run does not lower what
 * was spent.
 */
import { LRUCache } from 'lru-cache';
import { ignoreUnreadable } from '../core/errors.js';
import {
  admission,
  type CapRecord,
  CapSettings,
  type CapCharge,
  covers,
  type Hold,
  Ledger,
  type LedgerRecord,
  type Standing,
  thisMonth,
} from '../core/log/spend-cap.js';
import { Journal } from './journal.js';
import type { Records } from './records.js';

const MONTHS = 'caps/months';
/** A ledger has two records for each request, so a reader begins at the newest of these snapshots. */
const RECORDS_PER_SNAPSHOT = 100;
const SNAPSHOT = /^\d+\.json$/;
/**
 * After this long the ledger is opened again, since reading from the newest snapshot may be faster than catching up.
 */
const REOPEN_MS = 60_000;

type LedgerLog = Journal<LedgerRecord, Ledger>;

export class SpendCaps {
  readonly settings: Journal<CapRecord, CapSettings>;
  readonly #ledgers = new LRUCache<string, LedgerLog>({
    max: 1,
    ttl: REOPEN_MS,
    ignoreFetchAbort: true,
    fetchMethod: (month) => this.#open(month),
  });

  constructor(private readonly records: Records) {
    this.settings = new Journal(records, 'caps/settings', new CapSettings());
  }

  /** Whether any cap is set. Without one, a request needs no other read of the caps. */
  async exist(): Promise<boolean> {
    return (await this.settings.sync()).state.micros.size > 0;
  }

  /** This month's ledger, as it is now. */
  async ledger(): Promise<Ledger> {
    return (await (await this.#ledgers.forceFetch(thisMonth())).sync()).state;
  }

  /** Where the month stands against each cap that covers work with this tag. */
  async standingsFor(tag: string | null): Promise<Standing[]> {
    return (await this.exist()) ? this.#standingsIn(await this.ledger(), tag) : [];
  }

  /** Holds the money if every cap has room for it. */
  async hold(hold: Hold): Promise<ReturnType<typeof admission>> {
    let verdict: ReturnType<typeof admission> = 'send';
    await this.append((ledger) => {
      verdict = admission(this.#standingsIn(ledger, hold.tag), hold);
      return verdict === 'send' ? { type: 'holds', holds: [hold] } : undefined;
    });
    return verdict;
  }

  /** Counts what an attempt has cost, in place of what it held. */
  async charge(hold: string, charge: CapCharge): Promise<void> {
    const { state } = await this.settings.sync();
    if (!state.countsThisMonth) return;
    // A write can succeed although the store reports an error, and the caller then tries again.
    await this.append(({ charged }) => (charged.has(hold) ? undefined : { type: 'charge', hold, ...charge }));
  }

  /** Stores these abandoned holds in place of the open ones, unless their workers have charged them meanwhile. */
  async abandon(holds: Hold[]): Promise<void> {
    await this.append((ledger) => {
      const open = holds.filter(({ id }) => ledger.holds.has(id));
      return open.length > 0 ? { type: 'holds', holds: open } : undefined;
    });
  }

  async append(propose: (ledger: Ledger) => LedgerRecord | undefined): Promise<void> {
    const log = await (await this.#ledgers.forceFetch(thisMonth())).sync();
    let snapshot: { key: string; record: LedgerRecord } | undefined;
    await log.append((ledger) => {
      const record = propose(ledger);
      const isDue = record && log.length > 0 && log.length % RECORDS_PER_SNAPSHOT === 0;
      if (isDue) snapshot = { key: `${log.folder}/snapshots/${log.length}.json`, record: ledger.snapshot };
      return record;
    });
    // A snapshot only saves reading, so a failed write is ignored. If it threw, the caller would try again and be
    // charged twice.
    if (snapshot) await this.records.write(snapshot.key, snapshot.record).catch(() => undefined);
  }

  /** Deletes the ledgers from before last month. */
  async forgetOldMonths(): Promise<void> {
    const { storage } = this.records;
    const earlier = (await storage.list(MONTHS)).filter((month) => month < thisMonth());
    for (const month of earlier.slice(0, -1)) await storage.remove(`${MONTHS}/${month}`);
  }

  #standingsIn(ledger: Ledger, tag: string | null): Standing[] {
    return ledger.standings([...this.settings.state.micros].filter(([cap]) => covers(cap, tag)));
  }

  async #open(month: string): Promise<LedgerLog> {
    const log: LedgerLog = new Journal(this.records, `${MONTHS}/${month}`, new Ledger());
    const names = await this.records.storage.list(`${log.folder}/snapshots`);
    const newest = Math.max(0, ...names.filter((name) => SNAPSHOT.test(name)).map((name) => parseInt(name)));
    if (newest === 0) return log;
    // Without its snapshot, the ledger is read from its first record.
    const key = `${log.folder}/snapshots/${newest}.json`;
    const snapshot = await this.records.read<LedgerRecord>(key).catch(ignoreUnreadable);
    if (!snapshot) return log;
    log.state.apply(snapshot);
    log.length = newest;
    return log;
  }
}
