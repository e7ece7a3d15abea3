import { activityInfo } from '@temporalio/activity';
import type { Origin } from '../core/batch-protocol.js';
import type { Ref } from '../core/protocol.js';
import { beginChild } from '../lifecycle/children.js';
import type { RunLog, Store } from '../store/store.js';

export function beginFromWorkflow(store: Store, log: RunLog, input: Ref & { origin: Origin }): Promise<void> {
  return beginChild(store, log, { ...input, taskQueue: activityInfo().taskQueue });
}
