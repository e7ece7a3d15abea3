// The short waits of a night's workers.
export const timings = {
  heartbeatTimeoutMs: 2000,
  streamIdleMs: 4000,
  firstRetryMs: 10,
  longestRetryMs: 100,
  firstLookMs: 50,
  longestLookMs: 500,
  ordersPerMinute: 100_000,
  // Short histories, so that faults also meet runs and batches that continue as new.
  eventsPerExecution: 28,
  batchEventsPerExecution: 50,
};
