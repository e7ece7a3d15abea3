import {
  DefaultLogger,
  type LogEntry,
  type LogMetadata,
  Runtime,
  type RuntimeOptions,
} from '@temporalio/worker';
import { RUN_ENDED } from '../core/job/summary.js';
import { logfmt } from '../core/text.js';

/** What Temporal adds to every line that an activity logs. */
const CONTEXT = /^(activity|workflow|task|namespace$|attempt$|isLocal$|sdkComponent$)/;

/**
 * Sets up Temporal's runtime to log nothing but the line of each ending, unless the process already has one.
 * All else that matters of its log reaches the user as progress or as the result.
 */
export function installQuietRuntime(
  onEnding: ((line: string, status: unknown) => void) | undefined,
  options: Pick<RuntimeOptions, 'shutdownSignals'> = {},
): void {
  if (Runtime.instantiator) return;
  const write = ({ message, meta }: LogEntry): void => {
    if (message === RUN_ENDED) onEnding?.(logfmt(ownFields(meta)), meta?.status);
  };
  Runtime.install({
    logger: new DefaultLogger('INFO', write),
    // Forwarding the native log would hold every line back, until after a command's last words.
    telemetryOptions: { logging: { filter: 'off' } },
    ...options,
  });
}

/** The fields that Longhaul itself logged. */
function ownFields(meta: LogMetadata = {}): Record<string, unknown> {
  return Object.fromEntries(Object.entries<unknown>(meta).filter(([name]) => !CONTEXT.test(name)));
}
