import type { RequestParams } from '../job/job.js';

const DIRECT_ONLY = ['speed', 'fallbacks'] as const;

/** Why these parameters cannot be sent as a Message Batch, if they cannot. */
export function economyProblem(params: Partial<RequestParams> = {}): string | undefined {
  const name = DIRECT_ONLY.find((key) => params[key] !== undefined && params[key] !== null);
  return name && `Economy runs use Message Batches, which do not take "request.${name}".`;
}
