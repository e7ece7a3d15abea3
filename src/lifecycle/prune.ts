/** The only code that deletes a run. It deletes nothing that is live, or that a kept run or batch needs. */
import { DamageError, isUnreadable, LonghaulError, NewerFormatError } from '../core/errors.js';
import type { Overview } from '../core/job/result.js';
import { durationMs } from '../jobs/duration.js';
import { list } from '../queries/list.js';
import { mapInOrder, notFound } from '../queries/reader.js';
import { commandLog, type CommandLog, fileLog } from '../store/commands.js';
import type { BatchLog, Log, Store } from '../store/store.js';
import { comparerIn } from '../store/uses.js';
import type { Context } from './context.js';
import { baselineUsersOf } from '../series/needed-baselines.js';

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
  context: Context,
  { ids, olderThan, dryRun = false }: PruneOptions,
): Promise<Overview[]> {
  if ((ids ?? olderThan) === undefined)
    throw new LonghaulError('Say what to prune: ids, or an age with --older-than.');
  const { store } = context;
  const cutoff = cutoffOf(olderThan);
  const families = familiesIn(await list(context, { all: true }), ids, store);

  const doomed = new Map<string, Family>();
  const spare = ({ head }: Family, why: string): void => {
    if (ids) throw new LonghaulError(`${head.id} cannot be deleted: ${why}. Nothing was deleted.`);
    doomed.delete(folderIn(store, head));
  };
  for (const family of families) {
    doomed.set(folderIn(store, family.head), family);
    const why = await whyKept(store, family, cutoff);
    if (why !== undefined) spare(family, why);
  }
  // Whatever is kept may need another in its turn.
  for (let before = Infinity; doomed.size < before;) {
    before = doomed.size;
    for (const family of doomed.values()) {
      const users = await usersOf(store, family, doomed);
      if (users.length > 0) spare(family, `${users.join(' and ')} still needs it; prune both together`);
      else if (family.head.kind === 'batch') {
        const comparers = await baselineUsersOf(store, family.head.id, (folder) => !doomed.has(folder));
        if (comparers.length > 0) spare(family, `${comparers.join(' and ')} still needs it as a baseline`);
      }
    }
  }
  if (dryRun) return [...doomed.values()].map(({ head }) => head);

  const pruned: Overview[] = [];
  const gone = new Set<string>();
  for (const family of doomed.values()) {
    // It may have been resumed since the listing.
    if ((await whyKept(store, family, cutoff)) !== undefined) continue;
    for (const folder of await remove(store, family)) gone.add(folder);
    pruned.push(family.head);
  }
  await store.blobs.release((user) => gone.has(comparerIn(user) ?? user));
  return pruned;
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
  const children = new Map<string | null, Overview[]>();
  for (const overview of overviews) {
    const owner = ownerOf(overview, byId)?.id ?? null;
    children
      .set(owner, children.get(owner) ?? [])
      .get(owner)
      ?.push(overview);
  }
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
  if (owner && !(await isDamaged(store[head.kind](head.id))))
    return `it belongs to the ${owner.kind} ${owner.id}; prune that instead`;
  for (const { id, kind, status, task } of members) {
    // A side run works only while its parent does, and may never have been started.
    if (task !== undefined && id !== head.id) continue;
    const last = await store[kind](id).peek().catch(orDamage);
    if (!last || last instanceof DamageError) continue;
    if (last instanceof NewerFormatError) return last.message.replace(/\.$/, '');
    if (last.type !== 'result' && (await isDamaged(store[kind](id)))) continue;
    const who = id === head.id ? 'it' : id;
    if (last.type !== 'result')
      return `${who} is ${status === 'interrupted' ? status : 'running'}; stop it first, with longhaul cancel ${id}`;
    if (last.overview.status === 'needs_approval')
      return `${who} waits for approval; decide, or stop it with longhaul cancel ${id}`;
    if (Date.parse(last.at) > cutoff) return `${who} ended too recently`;
  }
  return undefined;
}

async function isDamaged(log: Log): Promise<boolean> {
  return (await log.sync().catch(orDamage)) instanceof DamageError;
}

function orDamage(error: unknown): DamageError | NewerFormatError {
  if (isUnreadable(error)) return error;
  throw error;
}

/** The ids of the runs and batches that need a member of the family, and that stay. */
async function usersOf(store: Store, { members }: Family, doomed: Map<string, Family>): Promise<string[]> {
  const folders = (await mapInOrder(members, (member) => store.uses.usersOf(folderIn(store, member)))).flat();
  const users = [...new Set(folders)].filter(
    (folder) => !doomed.has(folder) && comparerIn(folder) === undefined,
  );
  const logs = await mapInOrder(users, (folder) =>
    store.find(decodeURIComponent(folder.slice(folder.indexOf('/') + 1))),
  );
  return logs.flatMap((log) => log?.state.id ?? []);
}

/** Returns the folders that it removed. */
async function remove(store: Store, { head, members }: Family): Promise<string[]> {
  const log = store[head.kind](head.id);
  await log.sync().catch(orDamage);
  const folders = new Set(members.map((member) => folderIn(store, member)));
  if (log.kind === 'batch')
    for (const id of await damagedJobsOf(store, log)) folders.add(store.run(id).folder);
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
  const ids = mapInOrder(store.jobsOf(log), async ({ run, reused }) => {
    const last = reused ? undefined : await store.run(run.id).peek().catch(orDamage);
    return last instanceof DamageError ? run.id : [];
  });
  return (await ids.catch((error: unknown) => (orDamage(error), []))).flat();
}

async function forgetIfUnused(store: Store, commands: CommandLog): Promise<void> {
  await commands.sync().catch(orDamage);
  for (const { id } of commands.state.entries) if (await store.find(id)) return;
  await store.storage.remove(commands.folder);
}

function folderIn(store: Store, { kind, id }: Overview): string {
  return store[kind](id).folder;
}
