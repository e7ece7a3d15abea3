/** Calls to the Message Batches API: half the token price, for a wait of up to a day. */
import type Anthropic from '@anthropic-ai/sdk';
import type {
  BetaMessageBatch,
  BetaMessageBatchIndividualResponse,
} from '@anthropic-ai/sdk/resources/beta/messages/batches';
import type { RequestParams } from '../core/job/job.js';
import { safeExcerpt, type SecretValues } from '../core/secrets.js';
import { duration } from '../core/text.js';
import { faultIn } from './errors.js';
import type { Reply } from './stream.js';

/** How far from our own clock the API may date a Message Batch: the time of an upload, and of a clock that is wrong. */
const DATED_WITHIN_MS = 15 * 60_000;

/** `signal` and `timeoutMs` each end a call, the reading of its body included. */
export interface CallScope {
  workspaceId?: string;
  signal: AbortSignal;
  timeoutMs: number;
}

/** One request. The ids of the attempts in one Message Batch differ only in their last number. */
export interface Line {
  attempt: string;
  request: RequestParams;
}

/** Each request's line of JSON, by attempt. */
export type Results = Map<string, Buffer>;

/** What is sent as headers, and so must be the same for all requests of a Message Batch. */
export function headersOf({
  betas,
  workspace_id,
  user_profile_id,
}: Partial<RequestParams> = {}): Partial<RequestParams> {
  return { betas, workspace_id, user_profile_id };
}

export function createMessageBatch(client: Anthropic, lines: Line[], timeoutMs: number): Promise<string> {
  const requests = lines.map(({ attempt, request: { betas, workspace_id, user_profile_id, ...params } }) => ({
    custom_id: attempt,
    params,
  }));
  const body = { requests, ...headersOf(lines[0]?.request) };
  // Nothing stops it halfway, because it may be billed all the same.
  const scope = { signal: new AbortController().signal, timeoutMs };
  return within(scope, async (options) => (await client.beta.messages.batches.create(body, options)).id);
}

/** Its results, or undefined while it is being processed. `withdraw` cancels it if it has not ended. */
export function readMessageBatch(
  client: Anthropic,
  {
    messageBatchId: id,
    withdraw,
    secrets,
  }: { messageBatchId: string; withdraw: boolean; secrets: SecretValues },
  scope: CallScope,
): Promise<Results | undefined> {
  const { batches } = client.beta.messages;
  const params = { workspace_id: scope.workspaceId };
  return within(scope, async (options) => {
    let batch = await batches.retrieve(id, params, options);
    if (withdraw && batch.processing_status === 'in_progress')
      batch = await batches.cancel(id, params, options);
    if (batch.processing_status !== 'ended') return undefined;
    return resultsOf(client, batch, { ...scope, options, secrets });
  });
}

/**
 * The Message Batch that was sent with this attempt in it, if the API has it. The list does not say whose each is, so
 * only results can tell. Undefined while one of the same size and time has not ended.
 */
export function findMessageBatch(
  client: Anthropic,
  {
    attempt,
    since,
    requests,
    secrets,
  }: { attempt: string; since: number; requests: number; secrets: SecretValues },
  scope: CallScope,
): Promise<{ id: string } | 'none' | undefined> {
  const stem = attempt.replace(/\d+$/, '');
  return within(scope, async (options) => {
    let mayBeRunning = false;
    const params = { limit: 1000, workspace_id: scope.workspaceId };
    for await (const batch of client.beta.messages.batches.list(params, options)) {
      const laterMs = Date.parse(batch.created_at) - since;
      if (laterMs < -DATED_WITHIN_MS) break;
      if (laterMs > DATED_WITHIN_MS || sizeOf(batch) !== requests || batch.archived_at) continue;
      if (batch.processing_status !== 'ended') {
        mayBeRunning = true;
        continue;
      }
      const [first] = (await resultsOf(client, batch, { ...scope, options, secrets })).keys();
      if (first?.startsWith(stem)) return batch;
    }
    return mayBeRunning ? undefined : 'none';
  });
}

/** A download that was cut short throws, and can be made again. */
async function resultsOf(
  client: Anthropic,
  batch: BetaMessageBatch,
  { workspaceId, options, secrets }: CallScope & { options: Anthropic.RequestOptions; secrets: SecretValues },
): Promise<Results> {
  // The SDK would follow `results_url`, which can lead past a gateway, with the gateway's key.
  const headers = { accept: 'application/binary', 'anthropic-workspace-id': workspaceId };
  const path = `/v1/messages/batches/${encodeURIComponent(batch.id)}/results`;
  const response = await client.get(path, { ...options, headers }).asResponse();
  // Together they can be longer than a string may be.
  const body = Buffer.from(await response.arrayBuffer());
  const results: Results = new Map();
  for (let start = 0; start < body.length;) {
    const end = body.indexOf('\n', start) + 1 || body.length;
    const line = body.subarray(start, end);
    if (line.length > 2) results.set(parse(line, secrets).custom_id, line);
    start = end;
  }
  if (results.size < sizeOf(batch))
    throw new Error(`The download has ${results.size} of ${sizeOf(batch)} results`);
  return results;
}

function sizeOf({
  request_counts: { processing, succeeded, errored, canceled, expired },
}: BetaMessageBatch): number {
  return processing + succeeded + errored + canceled + expired;
}

async function within<T>(
  { signal, timeoutMs }: CallScope,
  call: (options: Anthropic.RequestOptions) => Promise<T>,
): Promise<T> {
  const timeout = AbortSignal.timeout(timeoutMs);
  try {
    return await call({ maxRetries: 0, signal: AbortSignal.any([signal, timeout]) });
  } catch (error) {
    // `AbortSignal.any` holds its sources weakly, so this use of `timeout` is also what keeps it alive.
    if (!signal.aborted && !timeout.aborted) throw error;
    const message = signal.aborted
      ? 'The call was stopped'
      : `The Message Batches API did not answer in ${duration(timeoutMs)}`;
    throw Object.assign(new Error(message), { code: 'ECONNABORTED' });
  }
}

function parse(line: Buffer, secrets: SecretValues): BetaMessageBatchIndividualResponse {
  try {
    return JSON.parse(line.toString()) as BetaMessageBatchIndividualResponse;
  } catch {
    throw new Error(
      `The result of the Message Batch is not JSON: ${safeExcerpt(line.toString(), 100, secrets)}`,
    );
  }
}

/** Only a request that succeeded is billed. */
export function replyIn(line: Buffer, secrets: SecretValues): Reply {
  const { result } = parse(line, secrets);
  if (result.type === 'succeeded') return { message: result.message };
  if (result.type !== 'errored') {
    const message = `The Message Batch ${result.type === 'expired' ? 'expired' : 'was cancelled'} before the request ran`;
    return {
      fault: {
        errorClass: result.type === 'expired' ? 'expired' : 'cancelled',
        message,
        retry: true,
        answered: true,
      },
      lost: false,
    };
  }
  return { fault: faultIn(result.error.error, result.error.request_id, secrets), lost: false };
}
