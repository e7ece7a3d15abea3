import type { ClaudeAccess } from '../claude/access.js';
import type { Pacer } from '../claude/pacer.js';
import type { UsualCosts } from '../claude/usual-costs.js';
import type { Prices } from '../core/prices.js';
import type { WorkflowTimings } from '../core/protocol.js';
import type { Secrets } from '../core/secrets.js';
import type { RecentWrites } from '../store/recent-writes.js';
import type { Store } from '../store/store.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { CapKeeper } from './cap-keeper.js';
import type { RunLogs } from './run-logs.js';
import type { SearchableCheck } from './searchable.js';

export interface Timings extends WorkflowTimings {
  /** The longest that a stream may go without bytes, and with only pings. */
  streamIdleMs: number;
  pingsOnlyMs: number;
  /** How many calls a minute one worker may make to the Message Batches API. */
  ordersPerMinute: number;
  /** How long a pack of economy requests waits for another at first, and for how long it may gather them. */
  gatherMs: number;
  longestGatherMs: number;
  /** The longest that a model call holds its slot while it waits for its turn. */
  turnWaitMs: number;
  /** A batch continues as new when its history has this many events. */
  batchEventsPerExecution: number;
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

  streamIdleMs: 300_000,
  pingsOnlyMs: 900_000,
  ordersPerMinute: 300,
  gatherMs: 1000,
  longestGatherMs: 300_000,
  turnWaitMs: 5000,
  batchEventsPerExecution: 30_000,
};

export function workflowTimingsOf({
  streamIdleMs,
  pingsOnlyMs,
  ordersPerMinute,
  gatherMs,
  longestGatherMs,
  turnWaitMs,
  batchEventsPerExecution,
  ...pace
}: Timings): WorkflowTimings {
  return pace;
}

/** What a worker is set up with. */
export interface Resources {
  store: Store;
  recentWrites: RecentWrites;
  logs: RunLogs;
  claude: ClaudeAccess;
  toolbox: Toolbox;
  prices: Prices;
  cheapModel: string;
  secrets: Secrets;
  timings: Timings;
  isSearchable: SearchableCheck;
  storedWorkOnly: boolean;
  /** Takes what must be awaited before the worker's process may end. */
  onClose: (close: () => Promise<void>) => void;
  /** The server may be sent text of prompts and answers, where a run does not say. */
  preview: boolean;
}

/** The resources, and the state that all runs on a worker share. */
export interface Dependencies extends Resources {
  pacer: Pacer;
  usualCosts: UsualCosts;
  capKeeper: CapKeeper;
}
