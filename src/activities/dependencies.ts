import type { ClaudeAccess } from '../claude/access.js';
import type { Prices } from '../claude/prices.js';
import type { WorkflowTimings } from '../core/protocol.js';
import type { Secrets } from '../core/secrets.js';
import type { Store } from '../store/store.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { RunLogs } from './run-logs.js';

export interface Timings extends WorkflowTimings {
  /** The longest that a stream may go without bytes, and with only pings. */
  streamIdleMs: number;
  pingsOnlyMs: number;
  /** How often one worker may turn to the Message Batches API. */
  ordersPerMinute: number;
}

export const DEFAULT_TIMINGS: Timings = {
  // A server outage shorter than this costs no attempt.
  heartbeatTimeoutMs: 30_000,
  firstRetryMs: 1000,
  longestRetryMs: 60_000,
  firstLookMs: 3000,
  longestLookMs: 300_000,
  withdrawalMs: 600_000,
  outageMs: 30_000,
  indexEveryMs: 5000,
  eventsPerExecution: 4000,
  jobsPerExecution: 1000,
  streamIdleMs: 300_000,
  pingsOnlyMs: 900_000,
  ordersPerMinute: 300,
};

export function workflowTimingsOf({
  streamIdleMs,
  pingsOnlyMs,
  ordersPerMinute,
  ...pace
}: Timings): WorkflowTimings {
  return pace;
}

export interface Dependencies {
  store: Store;
  logs: RunLogs;
  claude: ClaudeAccess;
  toolbox: Toolbox;
  prices: Prices;
  secrets: Secrets;
  timings: Timings;
  isSearchable: () => Promise<boolean>;
}
