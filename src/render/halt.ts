import type { HaltNote } from '../core/pool/halt.js';

export function describeHalt({ failures, reason, error }: HaltNote): string {
  if (reason === 'outage')
    return `No more jobs were started, because the API kept failing for as long as a job's wall budget: ${error}`;
  if (reason === 'lost_attempts')
    return `No more jobs were started after ${failures} in a row got only responses that broke off, which may have been billed. Check the network and any gateway. ${error}`.trim();
  return `No more jobs were started after ${failures} ${reason} failures in a row: ${error}`;
}
