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
