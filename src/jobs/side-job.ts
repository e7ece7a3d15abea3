/** Freezes the job of a side run, with the settings that it takes from its parent. */
import type { FrozenJob, PinnedJob, RequestParams } from '../core/job/job.js';
import { wellFormed } from '../core/text.js';
import { freezeJob } from './freeze.js';

/** Parameters that every side run inherits: who pays, where the work is done, and in which tier. */
const FOR_ANY_MODEL = [
  'metadata',
  'inference_geo',
  'workspace_id',
  'user_profile_id',
  'service_tier',
] as const;
/** Parameters that are inherited only on the parent's model, because another model may refuse them. */
const FOR_SAME_MODEL = ['betas', 'thinking', 'speed', 'fallbacks'] as const;

/** A job that names no model gets the cheap one. It falls back to its parent's if the API does not serve that. */
export async function freezeSideJob(
  job: PinnedJob,
  parent: FrozenJob,
  { economy, date, cheapModel }: { economy: boolean; date: string; cheapModel: string },
): Promise<FrozenJob> {
  const { params, preview, tag } = parent;
  const { model = cheapModel } = job;
  const inherited =
    job.model === params.model ? forSameModel(job, params) : { request: pick(params, FOR_ANY_MODEL) };
  const frozen = await freezeJob(
    { preview, tag, ...job, ...inherited, model, request: { ...inherited.request, ...job.request } },
    { economy, date, readAttachment: () => undefined },
  );
  return job.model === undefined && model !== params.model
    ? { ...frozen, fallbackModel: params.model }
    : frozen;
}

function forSameModel(job: PinnedJob, params: RequestParams): Pick<PinnedJob, 'request' | 'maxTokens'> {
  const request = pick(params, [...FOR_ANY_MODEL, ...FOR_SAME_MODEL]);
  const effort = params.output_config?.effort;
  if (effort) request.output_config = { effort };
  // Thinking counts against `max_tokens`, so a run that inherits thinking also needs the parent's `max_tokens`.
  const thinks = effort ?? params.thinking;
  return { request, maxTokens: thinks ? Math.max(job.maxTokens ?? 0, params.max_tokens) : job.maxTokens };
}

function pick(params: RequestParams, names: readonly (keyof RequestParams)[]): Partial<RequestParams> {
  return wellFormed(Object.fromEntries(names.map((name) => [name, params[name]])));
}
