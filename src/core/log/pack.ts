/**
 * A pack is the requests that a worker gathers into one Message Batch. Each run's attempt names its pack, so one record
 * here decides for all of them whether they were sent.
 */
import type { Stamped } from './executions.js';

/** Why a pack was not sent, as its runs will report it. */
export interface PackFault {
  errorClass: string;
  message: string;
  retry: boolean;
  answered: boolean;
  retryAfterMs?: number;
  requestId?: string;
}

/**
 * Until `until`, in epoch milliseconds, only the pack's own worker writes to it. After that, any worker may find out
 * whether it was sent.
 */
export type PackRecord =
  /** Nothing has been sent. */
  | { type: 'gathering'; until: number }
  /** The Message Batch may exist. `since` and `requests` tell it from others in the API's list. */
  | { type: 'sending'; until: number; since: number; requests: number }
  | { type: 'sent'; messageBatchId: string }
  /** `lost` means that it may have been billed all the same. */
  | { type: 'unsent'; fault: PackFault; lost: boolean };

export class PackState {
  stage: Stamped<PackRecord> | undefined;

  apply(record: Stamped<PackRecord>): void {
    this.stage = record;
  }
}

/**
 * The wait that a run's next sleep goes by: it ends before its pack's gathering does, and starts anew with the sending.
 * Otherwise a pack's runs would wake ever further apart, and each pack would gather for longer than the last.
 */
export function countedWaitMs(
  order: { at: string; messageBatchId?: string },
  stage: Stamped<PackRecord> | undefined,
  now: number,
): number {
  const sinceOrderMs = now - Date.parse(order.at);
  if (stage?.type !== 'gathering') return stage ? now - Date.parse(stage.at) : sinceOrderMs;
  // In a fleet, this worker may not have read the pack's log since it was sent.
  if (order.messageBatchId !== undefined) return sinceOrderMs;
  return Math.min(sinceOrderMs, Math.max(0, stage.until - now) / 2);
}

/** The record of a pack that was never sent. Its requests go into the next pack. */
export const GIVEN_UP = {
  type: 'unsent',
  fault: {
    errorClass: 'cancelled',
    message: 'Not sent: its Message Batch was given up',
    retry: true,
    answered: false,
  },
  lost: false,
} as const satisfies PackRecord;

/** The class of error after which a request is sent alone, because another in its pack may have been at fault. */
export const PACK_REFUSED = 'pack_refused';
