/** What leaves the store when a batch ends. Neither step can change its result. */
import { ApplicationFailure } from '@temporalio/activity';
import type { BatchEnd } from '../core/batch-protocol.js';
import { messageOf, rootOf } from '../core/errors.js';
import { batchReport } from '../queries/report.js';
import { exportReport } from '../render/output-folder.js';
import { webhookBody } from '../render/webhook.js';
import { batchLog, webhookUrl } from './batch.js';
import type { Dependencies } from './dependencies.js';

const WEBHOOK_TIMEOUT_MS = 30_000;

export async function writeOut({ store }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  await exportReport(await batchReport(store, log, 'interrupted', end), log.state.plan.out ?? '');
}

/** A webhook's URL is often its password, so no error quotes it. */
export async function callWebhook({ store, secrets }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  const url = webhookUrl(log.state.plan.webhook ?? '', secrets);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': end.execution },
    body: JSON.stringify(await webhookBody(await batchReport(store, log, 'interrupted', end))),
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
