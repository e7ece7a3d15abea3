/** One request as a Message Batch of its own: half the token price, for a wait of up to a day. */
import type Anthropic from '@anthropic-ai/sdk';
import type { BetaMessageBatchResult } from '@anthropic-ai/sdk/resources/beta/messages/batches';
import type { RequestParams } from '../core/job/job.js';
import { safeExcerpt, type SecretValues } from '../core/secrets.js';
import { duration } from '../core/text.js';
import { faultIn } from './errors.js';
import type { Reply } from './stream.js';

/** `signal` and `timeoutMs` each end a call, the reading of its body included. */
export interface CallBounds {
  signal: AbortSignal;
  timeoutMs: number;
}

export function createMessageBatch(
  client: Anthropic,
  { attempt, request }: { attempt: string; request: RequestParams },
  bounds: CallBounds,
): Promise<string> {
  const { betas, workspace_id, user_profile_id, ...params } = request;
  const body = { requests: [{ custom_id: attempt, params }], betas, workspace_id, user_profile_id };
  return within(bounds, async (options) => (await client.beta.messages.batches.create(body, options)).id);
}

export interface MessageBatchLookup {
  messageBatchId: string;
  workspaceId: string | undefined;
  /** Cancel it, if it has not ended. */
  withdraw: boolean;
  /** To keep out of a fault. */
  secrets: SecretValues;
}

/** The Message Batch's reply, or undefined while it is being processed. */
export function collectMessageBatch(
  client: Anthropic,
  { messageBatchId: id, workspaceId, withdraw, secrets }: MessageBatchLookup,
  bounds: CallBounds,
): Promise<Reply | undefined> {
  const { batches } = client.beta.messages;
  const scope = { workspace_id: workspaceId };
  return within(bounds, async (options) => {
    let batch = await batches.retrieve(id, scope, options);
    if (withdraw && batch.processing_status === 'in_progress')
      batch = await batches.cancel(id, scope, options);
    if (batch.processing_status !== 'ended') return undefined;
    // The SDK would follow `results_url`, which can lead past a gateway, with the gateway's key.
    const headers = { accept: 'application/binary', 'anthropic-workspace-id': workspaceId };
    const path = `/v1/messages/batches/${encodeURIComponent(id)}/results`;
    const response = await client.get(path, { ...options, headers }).asResponse();
    return replyOf(resultIn(await response.text(), secrets), secrets);
  });
}

async function within<T>(
  { signal, timeoutMs }: CallBounds,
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

/** A download that was cut short can be made again. */
function resultIn(line: string, secrets: SecretValues): BetaMessageBatchResult {
  try {
    return (JSON.parse(line) as { result: BetaMessageBatchResult }).result;
  } catch {
    throw new Error(`The result of the Message Batch is not JSON: ${safeExcerpt(line, 100, secrets)}`);
  }
}

/** Only a request that succeeded is billed. */
function replyOf(result: BetaMessageBatchResult, secrets: SecretValues): Reply {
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
