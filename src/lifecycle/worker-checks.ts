/** The checks that a worker may act on a log, and the failures that say why not. */
import { ApplicationFailure } from '@temporalio/common';
import { type Executed, hasExecution, isOpen } from '../core/log/executions.js';
import type { Ref } from '../core/protocol.js';
import type { Store } from '../store/store.js';

export function assertInStore(state: Executed, ref: Ref, store: Store): void {
  if (!hasExecution(state, ref.execution)) throw wrongStore(ref.id, store);
}

export function wrongStore(id: string, store: Store): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    `A worker's store (${store.storage.location}) does not have ${id}. Give workers and clients the same LONGHAUL_STORE.`,
    'wrong_store',
  );
}

/** Keeps a worker that wakes up late from spending for an execution that is over. */
export function assertOpen(state: Executed, ref: Ref): void {
  if (!isOpen(state, ref.execution)) throw superseded(ref);
}

export function superseded({ id }: Ref): ApplicationFailure {
  return ApplicationFailure.nonRetryable(
    `This workflow of ${id} has ended, or a newer one has replaced it.`,
    'superseded',
  );
}

/** The failure for a workflow that asks for work which is not in the store. */
export function notInStore(why: string): ApplicationFailure {
  return ApplicationFailure.nonRetryable(why, 'not_in_store');
}

export function foreignWorkflow(): ApplicationFailure {
  return notInStore(
    'This worker runs only the work that its store holds, because any account on the machine can reach its server. ' +
      'Serve your own workflows with createWorker.',
  );
}
