import { LonghaulError } from '../core/errors.js';
import type { Job } from '../core/job/job.js';
import { economyProblem } from '../core/job/provider-needs.js';
import { SECRET_REFERENCE } from '../core/secrets.js';
import { DEFAULT_MODEL, traitsOf } from './models.js';
import { refusedTools } from './server-tools.js';

const GONE = 'is refused by the API on every model; remove it';

const REFUSED_PARAMETERS: Record<string, string> = {
  temperature: GONE,
  top_p: GONE,
  top_k: GONE,
  model: 'belongs in the job key "model"',
  messages: 'belongs in the job key "messages"',
  system: 'belongs in the job key "system"',
  max_tokens: 'belongs in the job key "maxTokens"',
  tools: 'belongs in the job key "serverTools", or in a tools module',
  resumption: 'is set by the job key "resumption"',
  compaction: 'is set by the job key "compaction"',
  output_format: 'is set by the job key "outputSchema"',
  stream: 'is set by Longhaul; remove it',
  thread: 'keeps the conversation where it cannot survive a crash; remove it',
};

/** Settings of a well-shaped job that the API is known to refuse, or that would put a secret in the store. */
export function* refusedSettings(job: Job): Generator<string> {
  const { model = DEFAULT_MODEL, request = {} } = job;
  const traits = traitsOf(model);

  for (const [name, advice] of Object.entries(REFUSED_PARAMETERS)) {
    if (name in request) yield `request.${name} ${advice}`;
  }
  if (request.output_config?.format)
    yield 'request.output_config.format is set by the job key "outputSchema"';
  if ((job.maxTokens ?? 0) > traits.maxOutputTokens) {
    yield `maxTokens can be at most ${traits.maxOutputTokens} for ${model}`;
  }
  if (traits.refusedThinking.includes(request.thinking?.type ?? '')) {
    yield `request.thinking.type "${request.thinking?.type ?? ''}" is refused by ${model}; leave thinking out`;
  }
  if (!traits.takesForcedToolChoice && ['any', 'tool'].includes(request.tool_choice?.type ?? '')) {
    yield `request.tool_choice can only be "auto" or "none" for ${model}`;
  }
  if (!traits.takesPrefill && job.messages?.at(-1)?.role === 'assistant') {
    yield `messages must end with a user message, because ${model} refuses prefill`;
  }
  for (const { authorization_token: token } of request.mcp_servers ?? []) {
    if (token && !SECRET_REFERENCE.test(token)) {
      yield 'request.mcp_servers: authorization_token would be stored with the job; write ${NAME} and let the worker read that variable with --allow-env NAME';
    }
  }
  yield* refusedTools(job);
}

/** Economy runs go through Message Batches. `request` is a job's `request`, or a frozen job's `params`. */
export function assertFitsEconomy(request: Job['request'], where = 'The job'): void {
  const problem = economyProblem(request);
  if (problem) throw new LonghaulError(`${where}: ${problem} Remove it, or run without economy.`);
}
