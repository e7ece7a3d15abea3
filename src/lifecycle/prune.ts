/** The only code that deletes a run. It deletes nothing that is live, or that a kept run or batch needs. */
import {
  DamageError,
  ignoreUnreadable,
  isUnreadable,
  LonghaulError,
  NewerFormatError,
} from '../core/errors.js';
import { lacksWorker, type Overview } from '../core/job/result.js';
import { groupBy } from '../core/mapping.js';
import { durationMs } from '../jobs/duration.js';
import { list } from '../queries/list.js';
import { mapInOrder, notFound, type Reader } from '../queries/reader.js';
import { baselineNeeds, type Need, sourceNeeds, type Stays } from '../series/needs.js';
import { commandLog, type CommandLog, fileLog } from '../store/commands.js';
import { folderOfLog } from '../store/paths.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { comparerIn } from '../store/uses.js';
import { leftUndone } from './after-result.js';
import type { Context } from './context.js';

/** Give `ids`, `olderThan`, or both. */
export interface PruneOptions {
  /** If any of them cannot go, none does, and the error says why. */
  ids?: readonly string[];
  /** How long ago it must have ended, such as `30d`. */
  olderThan?: string;
  dryRun?: boolean;
}

/** A run or a batch, with the runs that go when it goes. */
interface Family {
  head: Overview;
  members: Overview[];
  /** The batch or the parent that a named run belongs to. */
  owner?: Overview;
}

/** Removes whole finished runs and batches, and returns them. */
export async function prune(
  reader: Reader & Pick<Context, 'noteOnce'>,
  { ids, olderThan, dryRun = false }: PruneOptions,
): Promise<Overview[]> {
  if ((ids ?? olderThan) === undefined)
    throw new LonghaulError('Say what to prune: ids, or an age with --older-than.');
  const { store } = reader;
  const cutoff = cutoffOf(olderThan);
  const overviews = await list(reader, { all: true, withUnstarted: true });

  const pruned: Overview[] = [];
  const toRemove = new Map<string, Family>();
  /** Old enough to go, and kept only because something needs them. */
  const needed = new Set<string>();
  const stays: Stays = (folder) => !toRemove.has(folder);
  const spare = ({ head }: Family, why: string): void => {
    if (ids && pruned.length === 0)
      throw new LonghaulError(`${head.id} cannot be deleted: ${why}. Nothing was deleted.`);
    toRemove.delete(folderOfOverview(head));
  };
  /**
   * Each night of a table reuses runs of the nights before. Keeping every batch that a kept batch needs would keep them
   * all. So if a batch is needed only by batches that are themselves old enough to go, its log is deleted, and its runs
   * stay for a later prune.
   */
  const fateOf = async (family: Family): Promise<'goes' | 'leaves_runs' | 'stays'> => {
    const needs = await needsOf(store, family, stays);
    if (needs.length === 0) return 'goes';
    const isIndirect = (need: Need): boolean =>
      'user' in need && need.user.kind === 'batch' && needed.has(need.user.folder);
    if (family.head.kind === 'batch' && needs.every(isIndirect)) return 'leaves_runs';
    spare(family, describeNeeds(needs));
    needed.add(folderOfOverview(family.head));
    return 'stays';
  };

  for (const family of familiesIn(overviews, ids, store)) {
    // Its result has reached nobody yet, so it goes only by name.
    if (!ids && (await leftUndone(reader, [family.head])).length > 0) {
      const { id } = family.head;
      reader.noteOnce(
        `${id} is kept: it was killed just after its result. To finish it: longhaul resume --all`,
      );
      continue;
    }
    toRemove.set(folderOfOverview(family.head), family);
    const why = await whyKept(store, family, cutoff);
    if (why !== undefined) spare(family, why);
  }
  // A family that is kept may itself need another, so repeat until nothing changes.
  for (let before = Infinity; toRemove.size < before;) {
    before = toRemove.size;
    for (const family of toRemove.values()) await fateOf(family);
  }
  if (dryRun) return [...toRemove.values()].map(({ head }) => head);

  const gone = new Set<string>();
  try {
    for (const family of toRemove.values()) {
      const { head } = family;
      await store.uses.whilePruning(folderOfLog('batch', head.batch ?? head.id), async () => {
        // Since the listing it may have been resumed, or a batch that reuses it may have begun.
        const why = await whyKept(store, family, cutoff);
        if (why !== undefined) {
          spare(family, why);
          return;
        }
        const fate = await fateOf(family);
        if (fate === 'stays') return;
        for (const folder of await remove(store, family, fate === 'leaves_runs')) gone.add(folder);
        pruned.push(head);
      });
    }
  } finally {
    await store.days.forget(gone);
    await store.spendCaps.forgetOldMonths();
    await release(store, overviews, gone);
  }
  return pruned;
}

/**
 * Deletes the blobs that nothing needs any more. A batch's use of a blob covers its runs, so it lasts while any of them
 * is kept.
 */
async function release(store: Store, overviews: Overview[], gone: Set<string>): Promise<void> {
  const withKeptRuns = new Set<string>();
  const withRemovedRuns = new Set<string>();
  for (const overview of overviews)
    if (overview.batch !== null)
      (gone.has(folderOfOverview(overview)) ? withRemovedRuns : withKeptRuns).add(overview.batch);
  for (const id of withRemovedRuns) if (!(await store.batch(id).exists())) gone.add(folderOfLog('batch', id));
  for (const id of withKeptRuns) gone.delete(folderOfLog('batch', id));
  await store.blobs.release((user) => gone.has(comparerIn(user) ?? user));
}

function cutoffOf(olderThan: string | undefined): number {
  if (olderThan === undefined) return Infinity;
  if (!/\d\s*m\b/i.test(olderThan)) return Date.now() - durationMs(olderThan, 'The age');
  throw new LonghaulError(
    '"m" could mean minutes or months. Write minutes as 30min, and months as days, such as 180d.',
  );
}

function familiesIn(overviews: Overview[], ids: readonly string[] | undefined, store: Store): Family[] {
  const byId = new Map(overviews.map((overview) => [overview.id, overview]));
  const children = groupBy(overviews, (overview) => ownerOf(overview, byId)?.id ?? null);
  const withDescendants = (head: Overview): Overview[] => [
    ...(children.get(head.id) ?? []).flatMap(withDescendants),
    head,
  ];
  const familyOf = (head: Overview): Family => ({ head, members: withDescendants(head) });
  // Nobody can tell how old a damaged run is, so it goes only by name or with its batch.
  if (!ids) return (children.get(null) ?? []).filter(({ problem }) => problem === undefined).map(familyOf);

  return [...new Set(ids)].flatMap((id) => {
    const head = byId.get(id);
    if (!head) throw notFound(store, `run or batch ${id}`);
    const owner = ownerOf(head, byId);
    return owner && ids.includes(owner.id) ? [] : { ...familyOf(head), owner };
  });
}

function ownerOf({ batch, parent, task }: Overview, byId: Map<string, Overview>): Overview | undefined {
  return byId.get((task === undefined ? undefined : parent) ?? '') ?? byId.get(batch ?? '');
}

async function whyKept(
  store: Store,
  { head, members, owner }: Family,
  cutoff: number,
): Promise<string | undefined> {
  if (owner && !(await isDamaged(store.log(head))))
    return `it belongs to the ${owner.kind} ${owner.id}; prune that instead`;
  for (const { id, kind, status, task } of members) {
    // A side run works only while its parent does, and may never have been started.
    if (task !== undefined && id !== head.id) continue;
    const last = await store.log({ kind, id }).peek().catch(asUnreadable);
    if (!last || last instanceof DamageError) continue;
    if (last instanceof NewerFormatError) return last.message.replace(/\.$/, '');
    // The batch has ended, and that job's own log tells the rest.
    if (last.type === 'job_reopened') continue;
    if (last.type !== 'result' && (await isDamaged(store.log({ kind, id })))) continue;
    const who = id === head.id ? 'it' : id;
    if (last.type !== 'result')
      return `${who} is ${lacksWorker(status) ? status : 'running'}; stop it first, with longhaul cancel ${id}`;
    if (last.overview.status === 'needs_approval')
      return `${who} waits for approval; decide, or stop it with longhaul cancel ${id}`;
    if (Date.parse(last.at) > cutoff) return `${who} ended too recently`;
  }
  return undefined;
}

async function isDamaged(log: Log): Promise<boolean> {
  return (await log.sync().catch(asUnreadable)) instanceof DamageError;
}

function asUnreadable(error: unknown): DamageError | NewerFormatError {
  if (isUnreadable(error)) return error;
  throw error;
}

async function needsOf(store: Store, { head, members, owner }: Family, stays: Stays): Promise<Need[]> {
  const folders = members.map((member) => folderOfOverview(member));
  // If a run's batch was pruned before, whatever needed that batch needs the run.
  const batch = head.kind === 'batch' ? head.id : owner ? null : head.batch;
  if (batch === null) return sourceNeeds(store, folders, stays);
  const sources = await sourceNeeds(store, [...folders, folderOfLog('batch', batch)], stays);
  return [...sources, ...(await baselineNeeds(store, batch, stays))];
}

function describeNeeds(needs: Need[]): string {
  const sources = needs.filter((need) => need.as === 'source');
  const names = (sources.length > 0 ? sources : needs).map((need) =>
    'user' in need ? need.user.state.id : `the schedule ${need.schedule}`,
  );
  const subject = names.length > 1 ? `${names.join(', ')} still need` : `${names[0]} still needs`;
  return `${subject} it${sources.length > 0 ? '; prune them together' : ' as a baseline'}`;
}

/** Returns the folders that it removed. */
async function remove(store: Store, { head, members }: Family, leavesRuns: boolean): Promise<string[]> {
  const log = store.log(head);
  await log.sync().catch(ignoreUnreadable);
  const folders = new Set(leavesRuns ? [] : members.map((member) => folderOfOverview(member)));
  if (log.kind === 'batch')
    for (const id of await damagedJobsOf(store, log)) folders.add(folderOfLog('run', id));
  // The head goes last, so that a prune which is cut short can be repeated.
  folders.delete(log.folder);
  for (const folder of [...folders, log.folder]) await store.storage.remove(folder);

  const { header } = log.state;
  if (header) await forgetIfUnused(store, commandLog(store, header.fingerprint));
  if (header?.type === 'batch' && header.file !== undefined)
    await forgetIfUnused(store, fileLog(store, header.file));
  return [...folders, log.folder];
}

/** A run whose first record is damaged no longer says whose it is, but the manifest does. */
async function damagedJobsOf(store: Store, log: BatchLog): Promise<string[]> {
  if (!log.state.execution) return [];
  const reading = mapInOrder(store.jobsOf(log), async ({ run, reused }) => {
    const last = reused ? undefined : await store.run(run.id).peek().catch(asUnreadable);
    return last instanceof DamageError ? run.id : [];
  });
  return (await reading.catch(ignoreUnreadable))?.flat() ?? [];
}

async function forgetIfUnused(store: Store, commands: CommandLog): Promise<void> {
  for await (const record of (await commands.skipToEnd()).newestFirst())
    if (!(record instanceof DamageError) && (await store.find(record.id))) return;
  await store.storage.remove(commands.folder);
}

function folderOfOverview({ kind, id }: Overview): string {
  return folderOfLog(kind, id);
}
