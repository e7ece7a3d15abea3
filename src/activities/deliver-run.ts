/** What leaves the store when a run ends. None of it can change the run's status. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { summaryOf } from '../core/job/summary.js';
import type { Ref } from '../core/protocol.js';
import type { RunState } from '../core/log/run-state.js';
import { batchReport, runReport } from '../queries/report.js';
import { digestOf } from '../render/digest.js';
import { writeOutputFolder } from '../render/output-folder.js';
import { webhookRequest } from '../render/webhook-receivers.js';
import { webhookMessage } from '../render/webhook.js';
import type { BatchLog, Store } from '../store/store.js';
import { readerOf, webhookUrl } from './batch.js';
import { retryIfPassing } from './deliver.js';
import type { Dependencies } from './dependencies.js';
import { postWebhook } from './post-webhook.js';

type Delivery = { folder: string; batch?: BatchLog } | { webhook: string };

export async function deliveriesOf(
  store: Store,
  { header, execution }: RunState,
  isByOwnId = true,
): Promise<Delivery[]> {
  const { out, webhook } = execution ?? {};
  // A job that runs by its own id changes its batch's results. Their folder may be on another machine.
  const batch = isByOwnId && header?.batch !== undefined ? await store.batch(header.batch).sync() : undefined;
  const batchOut = batch?.state.result && batch.state.plan.out;
  return [
    ...(out === undefined ? [] : [{ folder: out }]),
    ...(batchOut && existsSync(batchOut) ? [{ folder: batchOut, batch }] : []),
    ...(webhook === undefined ? [] : [{ webhook }]),
  ];
}

export async function deliverRun({ store, secrets }: Dependencies, ref: Ref): Promise<void> {
  const { state: run } = await store.run(ref.id).sync();
  if (run.execution?.token !== ref.execution) return;
  const report = runReport(store, run, 'interrupted');
  const { out } = run.execution;
  for (const delivery of await deliveriesOf(store, run)) {
    if ('webhook' in delivery)
      await postWebhook(
        webhookRequest(
          webhookUrl(delivery.webhook, secrets),
          webhookMessage({ ...report, page: out && join(out, 'report.html') }, await digestOf(report)),
        ),
        ref.execution,
      );
    else
      await writeOutputFolder(
        delivery.batch ? await batchReport(readerOf(store), delivery.batch) : report,
        delivery.folder,
      ).catch(retryIfPassing);
  }
}

/** Stores the result again, with one more warning. */
export async function warnOfRun(
  { store }: Dependencies,
  { id, execution, warning }: Ref & { warning: string },
): Promise<void> {
  const log = await store.run(id).sync();
  await log.append(({ result, execution: newest }) =>
    result && newest?.token === execution && !result.warnings.includes(warning)
      ? {
          ...summaryOf(log.state, 'interrupted'),
          type: 'result',
          outcome: result.outcome,
          warnings: [...result.warnings, warning],
        }
      : undefined,
  );
}
