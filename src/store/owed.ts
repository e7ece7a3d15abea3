/**
 * What must still leave the store after a result. No other worker takes over from a command's own, so until then such
 * work is marked, and `resume --all` finds it after a kill.
 */
import type { Log, Store } from './store.js';

export type Delivery = 'folder' | 'webhook';

export async function oweDeliveries({ storage }: Store, log: Log): Promise<void> {
  const { owner, clientOut, out, webhook } = log.state.execution ?? {};
  if (!owner) return;
  if (clientOut ?? out) await storage.create(markOf(log, 'folder'), Buffer.alloc(0));
  // A batch calls its webhook before its result.
  if (webhook && log.kind === 'run') await storage.create(markOf(log, 'webhook'), Buffer.alloc(0));
}

export async function isOwed({ storage }: Store, log: Log, delivery: Delivery): Promise<boolean> {
  return (await storage.read(markOf(log, delivery))) !== undefined;
}

/** For a delivery that was made, or that has failed for good and been reported. */
export async function forgetOwed(store: Store, log: Log, delivery: Delivery): Promise<void> {
  // `report` must work on a store that it can only read.
  if (await isOwed(store, log, delivery))
    await store.storage.remove(folderOfMark(log, delivery)).catch(() => undefined);
}

/** A store removes only folders. */
function folderOfMark({ folder }: Log, delivery: Delivery): string {
  return `${folder}/deliveries/owed-${delivery}`;
}

function markOf(log: Log, delivery: Delivery): string {
  return `${folderOfMark(log, delivery)}/mark`;
}
