/** One request as a Message Batch of its own: half the token price, for a wait of up to a day. */
import type Anthropic from '@anthropic-ai/sdk';
import type { BetaMessageBatchResult } from '@anthropic-ai/sdk/resources/beta/messages/batches';
import type { RequestParams } from '../core/job.js';
import { type ApiErrorLike, classify } from './errors.js';
import type { Reply } from './stream.js';

const OPTIONS = { maxRetries: 0 };

export async function createMessageBatch(
  client: Anthropic,
  attempt: string,
  request: RequestParams,
): Promise<string> {
  const { betas, workspace_id, user_profile_id, ...params } = request;
  const requests = [{ custom_id: attempt, params }];
  return (
    await client.beta.messages.batches.create({ requests, betas, workspace_id, user_profile_id }, OPTIONS)
  ).id;
}

export interface MessageBatchLookup {
  messageBatchId: string;
  workspaceId: string | undefined;
  /** Cancel it, if it has not ended. */
  withdraw: boolean;
}

/** The Message Batch's reply, or undefined while it is being processed. */
export async function collectMessageBatch(
  client: Anthropic,
  lookup: MessageBatchLookup,
): Promise<Reply | undefined> {
  const { batches } = client.beta.messages;
  const { messageBatchId: id, withdraw } = lookup;
  const scope = { workspace_id: lookup.workspaceId };
  let batch = await batches.retrieve(id, scope, OPTIONS);
  if (withdraw && batch.processing_status === 'in_progress') batch = await batches.cancel(id, scope, OPTIONS);
  if (batch.processing_status !== 'ended') return undefined;
  for await (const { result } of await batches.results(id, scope, OPTIONS)) return replyOf(result);
  throw new Error(`The Message Batch ${id} has ended with no result.`);
}

/** Only a request that succeeded is billed. */
function replyOf(result: BetaMessageBatchResult): Reply {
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
  const { error, request_id: requestID } = result.error;
  const { details } = error as { details?: { error_code?: string } | null };
  const api: ApiErrorLike = {
    type: error.type,
    apiMessage: error.message,
    errorCode: details?.error_code,
    requestID,
  };
  return { fault: classify(api), lost: false };
}
