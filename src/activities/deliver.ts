/** What leaves the store when a batch ends. Neither step can change its result. */
import { basename, join } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import type { BatchEnd } from '../core/pool/protocol.js';
import { codeOf, messageOf, rootOf } from '../core/errors.js';
import { batchReport, digestedReport } from '../queries/report.js';
import type { Digest } from '../render/digest.js';
import { pointLatestAt } from '../render/latest.js';
import { writeOutputFolder } from '../render/output-folder.js';
import type { Report } from '../render/report.js';
import { type WebhookMessage, webhookRequest } from '../render/webhook-receivers.js';
import { webhookMessage } from '../render/webhook.js';
import { folderOfNight, nightsOf, scheduleOf } from '../store/nights.js';
import { folderOf } from '../store/paths.js';
import type { BatchLog, Store } from '../store/store.js';
import { batchLog, readerOf, webhookUrl } from './batch.js';
import type { Dependencies } from './dependencies.js';
import { postWebhook } from './post-webhook.js';

/** A disk that is full, or a mount that is away, may be back for the next try. A wrong path will not. */
const PASSING_DISK_ERRORS = /^(ENOSPC|EDQUOT|EIO|ESTALE|ETIMEDOUT|EBUSY|EAGAIN|EMFILE|ENFILE)$/;

export async function writeOut({ store }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  const { out, webhook } = log.state.plan;
  const report = await batchReport(readerOf(store), log, end);
  const written = await writeOutputFolder(report, out ?? '').catch(retryIfPassing);
  if (webhook !== null)
    await store.storage.create(summaryKey(log, end), summaryOf({ ...report, ...written }));
  if (await isLatestNight(store, log)) await pointLatestAt(out ?? '');
}

export async function callWebhook({ store, secrets }: Dependencies, end: BatchEnd): Promise<void> {
  const log = await batchLog(store, end);
  const url = webhookUrl(log.state.plan.webhook ?? '', secrets);
  const key = summaryKey(log, end);
  const body =
    (await store.storage.read(key)) ??
    summaryOf({ ...(await digestedReport(readerOf(store), log, end)), page: clientPageOf(log) });
  await store.storage.create(key, body);
  await postWebhook(webhookRequest(url, JSON.parse(body.toString()) as WebhookMessage), end.execution);
}

export function retryIfPassing(error: unknown): never {
  if (!PASSING_DISK_ERRORS.test(String(codeOf(rootOf(error))))) throw error;
  throw ApplicationFailure.retryable(messageOf(error), 'output');
}

/** A night that is resumed later, or into another folder, does not move `latest`. */
async function isLatestNight(store: Store, { state: { id, plan } }: BatchLog): Promise<boolean> {
  return basename(plan.out ?? '') === folderOfNight(id) && (await nightsOf(store, scheduleOf(id)))[0] === id;
}

/** The command that follows a batch writes its folder just after the webhook. */
function clientPageOf({ state: { plan } }: BatchLog): string | undefined {
  return plan.clientOut && join(plan.clientOut, 'report.html');
}

/** The webhook's body is stored, so that the jobs are read once an ending, however often it is posted. */
function summaryKey({ folder }: BatchLog, { execution }: BatchEnd): string {
  return folderOf(`${folder}/messages`, execution);
}

function summaryOf(report: Report & { digest: Digest }): Buffer {
  return Buffer.from(JSON.stringify(webhookMessage(report, report.digest)));
}
