/** Starting, resuming and ending batches. */
import { isDeepStrictEqual } from 'node:util';
import type { JobStatus } from '../core/batch-result.js';
import type { BatchHeader, BatchSettings } from '../core/batch.js';
import { assertSameJob } from '../core/carry-on.js';
import type { BatchJob } from '../core/job.js';
import { dollars } from '../core/text.js';
import { dateOf } from '../jobs/freeze.js';
import { slugOf } from '../jobs/identity.js';
import { endBatch, standings } from '../queries/batch.js';
import { mapInOrder } from '../queries/in-order.js';
import { Manifest } from '../store/manifest.js';
import type { BatchLog } from '../store/store.js';
import { type BatchTerms, planBatch, settingsFrom } from './batch-plan.js';
import { chooseId, isRecent } from './choose-id.js';
import type { Context } from './context.js';
import { carryOn, type Subject } from './executions.js';
import { cancel, tidyAfterCrash } from './follow.js';
import { liveStatus } from './liveness.js';
import { cancelRun, queueToResumeOn, type ResumeOptions, type RunOptions, runSubject } from './runs.js';

export interface BatchOptions extends RunOptions, BatchTerms {
  /** Names the batch in `ls`, in its id and in the report. */
  title?: string;
}

export interface BatchResumeOptions extends ResumeOptions, BatchTerms {}

interface Terms {
  settings: BatchSettings;
  resumed: boolean;
  /** Writes what a new execution needs, and names its manifest. */
  store?: () => Promise<string>;
}

const TAKEN_UP: JobStatus[] = ['not_started', 'interrupted', 'aborted', 'failed'];
const TAKEN_UP_BY_RESUME: JobStatus[] = [...TAKEN_UP, 'truncated', 'cancelled'];

export async function startBatch(
  context: Context,
  jobs: readonly BatchJob[],
  options: BatchOptions,
): Promise<BatchLog> {
  const settings = settingsFrom(options);
  const { entries, attachments, fingerprint, title } = await planBatch(jobs, options);
  const id = await chooseId(
    context,
    { kind: 'batch', fingerprint, title: `${options.label ?? ''} ${title}` },
    options,
  );
  const log = await context.store.batch(id).sync();
  assertSameJob(log.state, fingerprint);
  if (!log.state.header) await noteEditedFile(context, title, fingerprint);

  const store = async (): Promise<string> => {
    const header: BatchHeader = {
      type: 'batch',
      fingerprint,
      title,
      date: dateOf(new Date()),
      jobs: entries.length,
    };
    await log.append((batch) => (batch.header ? undefined : header));
    assertSameJob(log.state, fingerprint);
    return (await Manifest.write(context.store.storage, log.folder, entries, attachments)).name;
  };
  await takeUp(context, log, { settings, resumed: false, store }, options.taskQueue);
  return log;
}

/** Someone who has mended one row may expect to pay for that row alone. */
async function noteEditedFile({ store, config }: Context, title: string, fingerprint: string): Promise<void> {
  const alike = (await store.ids('batches')).filter((id) => id.startsWith(slugOf(title)));
  const batches = await mapInOrder(alike, (id) =>
    store
      .batch(id)
      .sync()
      .catch(() => undefined),
  );
  const edited = batches.find((log) => {
    const header = log?.state.header;
    return header?.title === title && header.fingerprint !== fingerprint && isRecent(header);
  });
  if (edited) {
    config.onNotice(
      `These jobs differ from those of ${edited.state.id}, so this is a new batch, and every job runs anew.`,
    );
  }
}

export async function resumeBatch(
  context: Context,
  log: BatchLog,
  options: BatchResumeOptions,
): Promise<void> {
  const { plan } = (await log.sync()).state;
  await takeUp(
    context,
    log,
    { settings: settingsFrom(options, plan), resumed: true },
    queueToResumeOn(plan, options),
  );
}

export async function cancelBatch(context: Context, log: BatchLog): Promise<void> {
  const { store } = context;
  const { state } = await log.sync();
  if (!state.result && (await liveStatus(context, 'batch', state)) === 'interrupted') {
    const open = (await standings(store, log, 'interrupted')).filter(
      ({ status }) => status === 'interrupted',
    );
    await mapInOrder(open, ({ id }) => cancelRun(context, store.run(id)));
  }
  await cancel(context, batchSubject(context, log));
}

async function takeUp(
  context: Context,
  log: BatchLog,
  terms: Terms,
  taskQueue: string | undefined,
): Promise<void> {
  const { onNotice } = context.config;
  const { id, execution: previous, result } = log.state;
  const subject = batchSubject(context, log, terms);

  if (result) {
    const takenUp = terms.resumed
      ? TAKEN_UP_BY_RESUME
      : result.overview.status === 'cancelled'
        ? []
        : TAKEN_UP;
    const jobs = await standings(context.store, log, 'interrupted');
    if (!jobs.some(({ status }) => takenUp.includes(status))) {
      const advice =
        result.overview.status === 'cancelled' && !terms.resumed
          ? ` To carry it on: longhaul resume ${id}.`
          : '';
      onNotice(
        `This is the stored result of ${id}; nothing was sent.${advice}${terms.resumed ? '' : ' For a new batch, add --again.'}`,
      );
      return tidyAfterCrash(context, subject);
    }
  }

  const termsDiffer =
    previous !== undefined && !isDeepStrictEqual(settingsFrom({}, previous), terms.settings);
  if ((await carryOn(context, subject, { taskQueue, replace: termsDiffer })) === 'joined') {
    onNotice(`Joining ${id}, which is already under way${termsDiffer ? ' and keeps its own settings' : ''}.`);
  } else if (previous) {
    onNotice(`Carrying on ${id} (${result?.overview.status ?? 'interrupted'}). Finished jobs cost nothing.`);
    if (previous.budgetUsd !== null && terms.settings.budgetUsd === null)
      onNotice(
        `Its budget of ${dollars(previous.budgetUsd)} no longer applies, because none was given this time.`,
      );
  }
}

export function batchSubject(context: Context, log: BatchLog, terms?: Terms): Subject {
  const { store } = context;
  const { state } = log;
  return {
    kind: 'batch',
    state,
    sync: () => log.sync(),
    summary: () => state.plan.title,
    begin: async (execution, mayBegin) => {
      const manifest = (await terms?.store?.()) ?? state.plan.manifest;
      const { settings, resumed } = terms ?? {
        settings: settingsFrom({}, state.plan),
        resumed: state.plan.resumed,
      };
      return log.append(() =>
        mayBegin() ? { type: 'execution', ...execution, ...settings, manifest, resumed } : undefined,
      );
    },
    end: async (token, stop) => {
      // The runs in flight ended with their parent.
      const open = (await standings(store, log, 'interrupted')).filter(
        ({ status }) => status === 'interrupted',
      );
      await mapInOrder(open, async ({ id }) =>
        runSubject(context, await store.run(id).sync()).end(token, stop),
      );
      await endBatch(store, log, {
        id: state.id,
        execution: token,
        status: stop.status,
        warnings: 'error' in stop ? [stop.error] : [],
      });
    },
  };
}
