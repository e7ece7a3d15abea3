/** The worker's side of `lifecycle/delivery.ts`, for runs and batches alike. None of it can change a status. */
import { createHash } from 'node:crypto';
import { ApplicationFailure } from '@temporalio/activity';
import { codeOf, messageOf, rootOf } from '../core/errors.js';
import type { DeliveryNote } from '../core/job/notes.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import { deliverFiles, messageForWebhook } from '../lifecycle/delivery.js';
import { addToResult } from '../lifecycle/end.js';
import { postWebhook, WebhookError, webhookUrl } from '../lifecycle/post-webhook.js';
import type { WebhookMessage } from '../render/webhook/receivers.js';
import { forgetOwed } from '../store/owed.js';
import type { Log, Store } from '../store/store.js';
import { readerOf } from './batch.js';
import type { Dependencies } from './dependencies.js';

/** A disk that is full, or a mount that is away, may be back for the next try. A wrong path will not. */
const PASSING_DISK_ERRORS = /^(ENOSPC|EDQUOT|EIO|ESTALE|ETIMEDOUT|EBUSY|EAGAIN|EMFILE|ENFILE)$/;

/** In a history of an earlier release, this step has no result. */
export async function writeOut(
  { store }: Dependencies,
  end: ExecutionEnd,
): Promise<DeliveryNote[] | undefined> {
  const log = await logToDeliver(store, end);
  try {
    return log && (await deliverFiles(readerOf(store), log, end));
  } catch (error) {
    if (!PASSING_DISK_ERRORS.test(String(codeOf(rootOf(error))))) throw error;
    throw ApplicationFailure.retryable(messageOf(error), 'output');
  }
}

export async function callWebhook({ store, secrets }: Dependencies, end: ExecutionEnd): Promise<void> {
  const log = await logToDeliver(store, end);
  const webhook = log?.state.execution?.webhook;
  if (!log || !webhook) return;
  const url = webhookUrl(webhook, secrets);
  const message = await messageForWebhook(readerOf(store), log, end);
  await postWebhook(url, message, idempotencyKey(log, end, message)).catch((error: unknown) => {
    if (!(error instanceof WebhookError)) throw error;
    throw ApplicationFailure.create({
      message: error.message,
      type: 'webhook',
      nonRetryable: !error.mayPass,
    });
  });
  await forgetOwed(store, log, 'webhook');
}

/**
 * A batch calls its webhook before its result, so after a kill another execution calls it again. That is a repeat if it
 * has the same outcome to tell.
 */
function idempotencyKey(log: Log, { execution }: ExecutionEnd, { facts }: WebhookMessage): string {
  if (log.kind === 'run') return execution;
  const outcome = [log.state.firstToken, facts.status, facts.counts, facts.costUsd];
  return createHash('sha256').update(JSON.stringify(outcome)).digest('hex').slice(0, 32);
}

/** Adds what went wrong with a run's delivery to its result. */
export async function warnOfRun({ store }: Dependencies, end: ExecutionEnd): Promise<void> {
  const log = await store.run(end.id).sync();
  await addToResult(log, end);
  if (log.state.execution?.token === end.execution) await forgetOwed(store, log, 'webhook');
}

/** Undefined once another execution has begun, which will deliver for itself. */
async function logToDeliver(store: Store, { id, execution }: ExecutionEnd): Promise<Log | undefined> {
  const log = await (await store.find(id))?.sync();
  return log?.state.execution?.token === execution ? log : undefined;
}
