/** Finding a list: deep research whose end is a list of things, each with its evidence. */
import { plural } from '../text.js';
import type { Evidence, Verdict } from './claims.js';

export interface ListSettings {
  /** The most items wanted. */
  limit?: number;
  /** Names that are never items. */
  exclude: string[];
}

export interface Candidate {
  name: string;
  /** Only a URL that the research saw. */
  url: string | null;
  evidence: Evidence[];
}

export interface Item extends Candidate {
  /** The worst verdict of its claims. Null until they are checked. */
  verdict: Verdict | null;
  /** For a contradicted item: the passage of its source that contradicts it. */
  passage?: string;
}

/** A candidate that is not an item. */
export interface SetAside extends Candidate {
  reason: string;
}

export type ListStop = 'limit' | 'no_new_items' | 'rounds' | 'budget';

/** What `find` adds to a run's result. */
export interface FoundList {
  /** They meet the description and every requirement, by evidence. In the order found. */
  items: Item[];
  /** Whether they match is unknown, or no claim shows it. */
  unsure: SetAside[];
  rejected: SetAside[];
  /** Null if an error, a cancel or a plan under review came first. */
  stopped: ListStop | null;
  /** Probably at least so many more exist, going by how often names came up again. 0 is no proof that none do. */
  unseen: number;
  /** The id of the batch that fills its columns. */
  table?: string;
}

/** As the run's log keeps it. An item names its claims by their position in the result. */
export interface StoredList extends Omit<FoundList, 'items' | 'table'> {
  items: (Omit<Candidate, 'evidence'> & { claims: number[] })[];
}

/** The items so far are checked and get their table, even if the money has run out or a branch has failed. */
export function usesItems(status: string | undefined): boolean {
  return status === 'completed' || status === 'aborted' || status === 'failed';
}

/** The part of a budget that the search may spend. A table gets whatever the search leaves. */
export function searchShare({ hasTable }: { hasTable?: boolean }): number {
  return hasTable ? 0.5 : 1;
}

const STOPS: Record<ListStop, string> = {
  limit: 'The search stopped at the limit.',
  no_new_items: 'The search stopped because it was finding nothing new.',
  rounds: 'The search stopped after its last round.',
  budget: 'The search stopped because its money or time ran out.',
};

/** How many were found, why the search stopped, and how many it has missed. A list's stored answer says this too. */
export function describeSearch(list: Pick<FoundList, 'stopped' | 'unseen'> & { items: unknown[] }): string {
  const { items, stopped, unseen } = list;
  const more =
    unseen > 0
      ? `There ${unseen === 1 ? 'is' : 'are'} probably at least ${unseen} more.`
      : 'There may be more.';
  return `Found ${plural(items.length, 'item')}. ${stopped ? STOPS[stopped] : 'The search stopped early.'} ${more}`;
}
