/** What leaves the store when a batch ends. Neither step can change its result. */
import { ApplicationFailure } from '@temporalio/activity';
import { messageOf, rootOf } from '../core/errors.js';
import type { BatchEnd } from '../core/protocol.js';
import { dollars } from '../core/text.js';
import { needsAttention } from '../report/attention.js';
import type { Report } from '../report/report.js';
import { batchResultOf } from '../results/batch.js';
import { exportReport } from '../results/export.js';
import { batchReport } from '../results/report.js';
import type { BatchLog } from '../store/store.js';
import { batchLog, webhookUrl } from './batch.js';
import type { Dependencies } from './dependencies.js';

const WEBHOOK_TIMEOUT_MS = 30_000;
const WEBHOOK_ENTRIES = 50;

export async function writeOut({ store }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  await exportReport(store, await batchReport(store, log, 'interrupted', end), log.state.plan.out ?? '');
}

/** A webhook's URL is often its password, so no error quotes it. */
export async function callWebhook({ store, secrets }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  const url = webhookUrl(log.state.plan.webhook ?? '', secrets);
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': end.execution },
    body: JSON.stringify(summaryOf(log, await batchReport(store, log, 'interrupted', end))),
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

function summaryOf(log: BatchLog, report: Report): object {
  const { jobs, ...outcome } = batchResultOf(log, report.jobs, report.warnings);
  const attention = needsAttention(report.jobs, report.nextCommand);
  const counts = Object.entries(outcome.counts).map(([status, count]) => `${count} ${status}`);
  return {
    // Chat services show this field. It holds nothing that a model or a web page wrote.
    text: `Longhaul batch ${outcome.id}: ${counts.join(', ')}; ${dollars(outcome.costUsd)}.`,
    ...outcome,
    status: report.status,
    url: report.url,
    attention: attention
      .slice(0, WEBHOOK_ENTRIES)
      .map(({ job, why, command }) => ({ key: job.key, id: job.id, why, command })),
  };
}
