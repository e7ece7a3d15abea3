/** What a search for a list has found so far, from the side runs that read its branches and judged their names. */
import { listSettingsOf } from '../../core/job/research.js';
import { groupBy } from '../../core/mapping.js';
import { excerpt } from '../../core/text.js';
import { claimPositions, outputOf, type Side, type TaskContext } from '../task.js';
import { keyOf, type Named } from './names.js';
import type { SaidCandidate } from './prompts.js';

/** The longest key of a batch's job, which an item's name becomes. */
const LONGEST_NAME = 190;

/** What a side run that takes candidates was given. */
export interface BranchRead {
  branch: string;
  round: number;
  /** How many claims it was shown. */
  claims: number;
}

/** What a side run that judges names was given: their keys, in the order shown. */
export interface Merging {
  keys: string[];
}

/** What one branch says of one candidate. Its `claims` are positions in that branch's result. */
export type Sighting = SaidCandidate & Omit<BranchRead, 'claims'>;

/** One thing, under all the names that it was seen by. */
export interface Entity {
  name: string;
  sightings: Sighting[];
  /** The sightings whose claims show that it matches. */
  proof: Sighting[];
  standing: 'item' | 'excluded' | 'rejected' | 'disputed' | 'unknown' | 'uncited';
}

export interface Found {
  /** By key: the first sighting of each name, and then the excluded names. */
  names: Map<string, Sighting | Named>;
  /** In the order first seen. */
  entities: Entity[];
  /** The key that stands for all the names of one thing. */
  rootOf: (key: string) => string;
}

export async function foundSoFar({
  run,
  sidesOf,
}: Pick<TaskContext<never>, 'run' | 'sidesOf'>): Promise<Found> {
  const sightings = (await sidesOf<BranchRead>('candidates')).flatMap(sightingsIn);
  const same = (await sidesOf<Merging>('merge')).flatMap(({ about, run: side }) => {
    const { same: groups = [] } = (outputOf(side) ?? {}) as { same?: number[][] };
    return groups.map((group) => group.flatMap((number) => about.keys[number - 1] ?? []));
  });
  return foundIn(sightings, same, listSettingsOf(run.job)?.exclude ?? []);
}

/** `same` holds groups of keys that name one thing. */
export function foundIn(sightings: Sighting[], same: string[][], exclude: string[]): Found {
  const rootOf = rootsOf(same);
  const names = new Map<string, Sighting | Named>();
  for (const [key, [first]] of groupBy(sightings, ({ name }) => keyOf(name))) names.set(key, first);
  const byRoot = groupBy(sightings, ({ name }) => rootOf(keyOf(name)));
  const excluded = new Set<string>();
  for (const name of exclude) {
    const key = keyOf(name);
    if (!names.has(key)) names.set(key, { name });
    excluded.add(rootOf(key));
  }
  const entities = [...byRoot].map(([root, seen]): Entity => {
    const proof = seen.filter(({ match, claims }) => match === 'yes' && claims.length > 0);
    const { name } = proof[0] ?? seen[0];
    return {
      name,
      sightings: seen,
      proof,
      standing: excluded.has(root) ? 'excluded' : standingOf(seen, proof),
    };
  });
  return { names, entities, rootOf };
}

export function itemsOf({ entities }: Found): Entity[] {
  return entities.filter(({ standing }) => standing === 'item');
}

/**
 * How many more items there probably are at least, from how many were seen by one branch alone and by two. This is
 * Chao's estimate, held down to the jackknife's: branches look in different places on purpose, which inflates it.
 */
export function unseenIn(found: Found): number {
  const branchesOf = (sightings: Sighting[]): number => new Set(sightings.map(({ branch }) => branch)).size;
  const counts = itemsOf(found).map(({ sightings }) => branchesOf(sightings));
  const once = counts.filter((count) => count === 1).length;
  const twice = counts.filter((count) => count === 2).length;
  const branches = branchesOf(found.entities.flatMap(({ sightings }) => sightings));
  const chao = (once * (once - 1)) / (2 * (twice + 1));
  // If the searches hardly overlap, they covered separate areas, and no estimate can be made from them.
  if (once < 2 || once > 0.9 * counts.length) return 0;
  const estimate = (Math.min(chao, once) * (branches - 1)) / branches;
  // Chance and unmerged duplicates can make it too high, so it is lowered by its standard error.
  return Math.ceil(estimate / Math.exp(Math.sqrt(4 / once + 1 / (twice + 1))));
}

function standingOf(sightings: Sighting[], proof: Sighting[]): Entity['standing'] {
  const against = sightings.filter(({ match }) => match === 'no');
  if (proof.length > 0) return against.some(({ claims }) => claims.length > 0) ? 'disputed' : 'item';
  if (against.length > 0) return 'rejected';
  return sightings.some(({ match }) => match === 'yes') ? 'uncited' : 'unknown';
}

function sightingsIn({ about: { claims: shown, ...where }, run }: Side<BranchRead>): Sighting[] {
  const { candidates = [] } = (outputOf(run) ?? {}) as { candidates?: SaidCandidate[] };
  return candidates
    .map((said) => ({
      ...said,
      ...where,
      name: excerpt(said.name, LONGEST_NAME),
      claims: claimPositions(said.claims, shown),
    }))
    .filter(({ name }) => name !== '');
}

function rootsOf(same: string[][]): (key: string) => string {
  const parents = new Map<string, string>();
  const rootOf = (key: string): string => {
    const parent = parents.get(key);
    return parent === undefined ? key : rootOf(parent);
  };
  for (const [first = '', ...others] of same) {
    for (const other of others)
      if (rootOf(other) !== rootOf(first)) parents.set(rootOf(other), rootOf(first));
  }
  return rootOf;
}
