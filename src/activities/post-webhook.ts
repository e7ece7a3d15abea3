import { ApplicationFailure } from '@temporalio/activity';
import { messageOf, rootOf } from '../core/errors.js';
import { fetchWithProxy } from '../proxy.js';

const WEBHOOK_TIMEOUT_MS = 30_000;

/** A webhook's URL is often its password, so no error quotes it. A repeat has the same `key`. */
export async function postWebhook(url: string, body: string, key: string): Promise<void> {
  const response = await fetchWithProxy(process.env)(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': key },
    body,
    redirect: 'manual',
    signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw ApplicationFailure.retryable(
      `The webhook could not be reached: ${messageOf(rootOf(error)).replaceAll(url, 'its URL')}`,
      'webhook',
    );
  });
  await response.body?.cancel();
  if (response.ok) return;
  const nonRetryable = response.status < 500 && ![408, 429].includes(response.status);
  throw ApplicationFailure.create({
    message: `The webhook answered ${response.status}.`,
    type: 'webhook',
    nonRetryable,
  });
}
