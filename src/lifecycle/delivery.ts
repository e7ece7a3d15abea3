/**
 * The one way in which results leave the store: first the files, then the webhook, which says if the files failed.
 * A worker writes `out`. `clientOut` is on the machine of the command that follows the work, so that command writes
 * it, and the worker holds the webhook back until it has.
 */
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../core/errors.js';
import { type DeliveryNote, hasNote, type Note } from '../core/job/notes.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import { load, type Reader } from '../queries/reader.js';
import type { DigestedReport } from '../render/digest.js';
import { FILES } from '../render/folder/file-names.js';
import { pointLatestAt } from '../render/folder/latest.js';
import { batchShownIn, writeOutputFolder, type WrittenReport } from '../render/folder/output-folder.js';
import { UserFolder } from '../render/folder/user-folder.js';
import { digestedReport, reportOf, type ReportQuery } from '../render/read-report.js';
import type { WebhookMessage } from '../render/webhook/receivers.js';
import { webhookMessage } from '../render/webhook/message.js';
import { folderOfNight, nightsOf, scheduleOf } from '../store/nights.js';
import { forgetOwed } from '../store/owed.js';
import { folderOf } from '../store/paths.js';
import type { BatchLog, Log, Store } from '../store/store.js';

const LOOK_MS = 250;

/** How long a worker waits for the command that follows the work: for it to begin writing, and for it to finish. */
const PATIENCE = { answerMs: 15_000, writingMs: 15 * 60_000 };

export async function writeResults(
  reader: Reader,
  log: Log,
  folder: string,
  query?: ReportQuery,
): Promise<WrittenReport> {
  const isFinal = log.state.result !== undefined || query?.end !== undefined;
  const report = await reportOf(reader, log, query);
  const written = await writeOutputFolder(report, folder).finally(async () => {
    if (isFinal) await forgetOwed(reader.store, log, 'folder');
  });
  if (await isLatestNight(reader.store, log, folder)) written.moved.push(...(await pointLatestAt(folder)));
  return written;
}

/**
 * Brings a batch's folder up to date after a change outside its own executions. If a later batch has taken the folder
 * over, it is that one's results that are written. Does nothing where the folder is on another machine.
 */
export async function refreshFolder(
  reader: Reader,
  log: BatchLog,
  folder = log.state.plan.clientOut ?? log.state.plan.out,
): Promise<WrittenReport | undefined> {
  if (folder === null || !existsSync(folder)) return undefined;
  // A later batch may be writing the folder just now, so this waits its turn to look.
  const shownId = await UserFolder.use(folder, () => batchShownIn(folder));
  const shown = reader.store.batch(shownId ?? log.state.id);
  if (!(await shown.exists())) return undefined;
  if ((await reader.liveStatus(await load(shown))) === 'running') {
    // It may have written the folder already. It stores its result before it looks for this key, and we do the
    // reverse, so one of us sees the other.
    await reader.store.storage.create(keyOf(shown, shown.state.plan.token, 'outdated'), Buffer.alloc(0));
    if (!(await shown.sync()).state.result) return undefined;
  }
  return writeResults(reader, shown, folder);
}

/** For a folder that was written before the result: whether a correction, or another change, may have come between. */
export async function isOutdated({ storage }: Store, log: Log, execution: string): Promise<boolean> {
  return (await storage.read(keyOf(log, execution, 'outdated'))) !== undefined;
}

/**
 * Writes the folder of a run or a batch on the worker. If a batch's job has run by its own id, it also refreshes the
 * batch's folder.
 */
export async function deliverFiles(reader: Reader, log: Log, end: ExecutionEnd): Promise<DeliveryNote[]> {
  const { out, clientOut } = log.state.execution ?? {};
  const own = out ? await writeResults(reader, log, out, { end }) : undefined;
  const batch = await batchWithFolder(reader.store, log);
  const refreshed = batch && (await refreshFolder(reader, batch, batch.state.plan.out));
  if (own && clientOut === undefined) await saveMessage(reader.store, log, end.execution, own);
  return [...(own?.moved ?? []), ...(refreshed?.moved ?? [])];
}

export async function batchWithFolder(store: Store, log: Log): Promise<BatchLog | undefined> {
  const batch = log.kind === 'run' ? await store.begunBatch(log.state.header?.batch) : undefined;
  return batch?.state.plan.out ? batch : undefined;
}

/** The message for the webhook. It is stored, so that a retry of the webhook does not read all the jobs again. */
export async function messageForWebhook(
  reader: Reader,
  log: Log,
  end: ExecutionEnd,
  patience = PATIENCE,
): Promise<WebhookMessage> {
  const { storage } = reader.store;
  const { clientOut } = log.state.execution ?? {};
  const key = keyOf(log, end.execution, 'message');
  const isSaved = async (): Promise<boolean> => (await storage.read(key)) !== undefined;
  if (clientOut !== undefined) {
    await storage.create(keyOf(log, end.execution, 'request'), Buffer.from(JSON.stringify(end)));
    const askedAt = Date.now();
    while (!(await isSaved())) {
      const isWriting = await storage.read(keyOf(log, end.execution, 'writing'));
      if (Date.now() - askedAt > (isWriting ? patience.writingMs : patience.answerMs)) break;
      await delay(LOOK_MS);
    }
  }
  if (!(await isSaved())) {
    const gone = clientOut && ({ kind: 'command_gone', id: end.id, folder: clientOut } as const);
    await saveMessageFromStore(reader, log, end, gone || undefined);
  }
  return savedMessage(reader.store, log, end.execution);
}

/** The same, for a run whose process died after its result, so that nobody is left to wait for. */
export async function messageAfterKill(
  reader: Reader,
  log: Log,
  execution: string,
  page: string | undefined,
): Promise<WebhookMessage> {
  await saveMessage(reader.store, log, execution, { ...(await digestedReport(reader, log)), page });
  return savedMessage(reader.store, log, execution);
}

/** Writes the folder of a command that follows the work: when the worker asks for it, or else once it has `ended`. */
export async function deliverHere(
  reader: Reader,
  log: Log,
  folder: string,
  { ended, withCells }: { ended: Promise<unknown>; withCells?: boolean },
): Promise<WrittenReport> {
  const { store } = reader;
  const request = await requestBefore(ended, store, log, folder);
  const { id, execution } = (await log.sync()).state;
  if (!execution || !holdsWebhookFor(log, folder)) return writeResults(reader, log, folder, { withCells });

  const { token } = execution;
  await store.storage.create(keyOf(log, token, 'writing'), Buffer.alloc(0));
  const report = await writeResults(reader, log, folder, { end: request, withCells }).catch(
    async (error: unknown) => {
      const failure = { kind: 'folder_not_written', error: messageOf(error) } as const;
      await saveMessageFromStore(reader, log, request ?? { id, execution: token }, failure);
      throw error;
    },
  );
  await saveMessage(store, log, token, report);
  await ended;
  if (await isOutdated(store, log, token)) {
    const again = await writeResults(reader, await log.sync(), folder, { withCells });
    return { ...again, moved: [...report.moved, ...again.moved] };
  }
  // What became of the webhook is known only now.
  const notes = log.kind === 'batch' ? log.state.result?.outcome.notes : undefined;
  return notes ? { ...report, notes } : report;
}

async function requestBefore(
  ended: Promise<unknown>,
  store: Store,
  log: Log,
  folder: string,
): Promise<ExecutionEnd | undefined> {
  const isOver = ended.then(() => true);
  while (!(await Promise.race([isOver, delay(LOOK_MS, false)]))) {
    const { execution } = log.state;
    if (!execution || !holdsWebhookFor(log, folder)) continue;
    // `ended` waits out an outage of the store, and reports it.
    const request = await store.storage.read(keyOf(log, execution.token, 'request')).catch(() => undefined);
    if (request) return JSON.parse(request.toString()) as ExecutionEnd;
  }
  return undefined;
}

function holdsWebhookFor({ state: { execution } }: Log, folder: string): boolean {
  return Boolean(execution?.webhook) && execution?.clientOut === folder;
}

/** For a webhook whose files were not written just now. */
async function saveMessageFromStore(
  reader: Reader,
  log: Log,
  end: ExecutionEnd,
  failure: Note | undefined,
): Promise<void> {
  const notes = [...(end.notes ?? []), ...(failure ? [failure] : [])];
  const report = await digestedReport(reader, log, { end: { ...end, notes } });
  const { out } = log.state.execution ?? {};
  const page = out && !hasNote(notes, 'folder_not_written') ? join(out, FILES.page) : undefined;
  await saveMessage(reader.store, log, end.execution, { ...report, page });
}

async function saveMessage(
  store: Store,
  log: Log,
  execution: string,
  report: DigestedReport & { moved?: DeliveryNote[] },
): Promise<void> {
  if (!log.state.execution?.webhook) return;
  const notes = [...report.notes, ...(report.moved ?? [])];
  const message = webhookMessage({ ...report, notes }, report.digest);
  await store.storage.create(keyOf(log, execution, 'message'), Buffer.from(JSON.stringify(message)));
}

async function savedMessage({ storage }: Store, log: Log, execution: string): Promise<WebhookMessage> {
  return JSON.parse(String(await storage.read(keyOf(log, execution, 'message')))) as WebhookMessage;
}

function keyOf(
  { folder }: Log,
  execution: string,
  name: 'request' | 'writing' | 'message' | 'outdated',
): string {
  return `${folderOf(`${folder}/deliveries`, execution)}/${name}`;
}

/** A night that is resumed later, or into another folder, does not move `latest`. */
async function isLatestNight(store: Store, log: Log, folder: string): Promise<boolean> {
  const { id, execution } = log.state;
  if (log.kind !== 'batch' || folder !== execution?.out || basename(folder) !== folderOfNight(id))
    return false;
  return (await nightsOf(store, scheduleOf(id)))[0] === id;
}
