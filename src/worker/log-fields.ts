import type { LogMetadata } from '@temporalio/worker';

/** What Temporal adds to every line that an activity logs. */
const CONTEXT = /^(activity|workflow|task|namespace$|attempt$|isLocal$|sdkComponent$)/;

/** The fields that Longhaul itself logged. */
export function ownFields(meta: LogMetadata = {}): Record<string, unknown> {
  return Object.fromEntries(Object.entries<unknown>(meta).filter(([name]) => !CONTEXT.test(name)));
}
