/** Starting, resuming and deciding on runs. */
import { LonghaulError } from '../core/errors.js';
import { assertAffordable } from '../core/job/deep.js';
import { researchOf } from '../core/job/research.js';
import type { Execution, JobRecord, RunTerms } from '../core/log/executions.js';
import type { Job } from '../core/job/job.js';
import { defaultLimits, type LimitOptions } from '../core/job/limits.js';
import type { RunState } from '../core/log/run-state.js';
import { AttachmentReader } from '../jobs/attachments.js';
import { dateOf, freezeJob } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { assertFitsEconomy } from '../jobs/refused-settings.js';
import { checkJob, checkLimits } from '../jobs/schema.js';
import { termsOfJob } from '../queries/job-terms.js';
import { load } from '../queries/reader.js';
import type { RunLog } from '../store/store.js';
import { termsFor, withTasks } from '../tasks/index.js';
import { assertRepairable, checkWebhook } from './batch-plan.js';
import { assertSameJob } from './begin.js';
import { chooseId, type Command, type IdOptions } from './choose-id.js';
import type { Context } from './context.js';
import { allowsPreviews } from './temporal/server.js';
import { startInTurn } from './turns.js';

export interface RunOptions extends IdOptions, Deliveries {
  /** Send each segment through the Message Batches API, at half the token price. */
  economy?: boolean;
  /** @internal The tools that a standing worker must have, which do not change the job's identity. */
  toolNames?: string[];
  /** The first words of the id. */
  label?: string;
}

/** Where a run's results go when it ends. The settings stay through `resume` and `approve`. */
export interface Deliveries {
  /** A folder on the worker, where it writes the report and the answer. */
  out?: string | null;
  /** Gets a JSON summary at every ending: a URL, or `${NAME}` for a variable that the worker may read. */
  webhook?: string | null;
  /** @internal Where the command that follows it writes the results. */
  clientOut?: string;
}

export interface ResumeOptions extends Deliveries {
  /** Limits that are not given stay as they were. */
  limits?: LimitOptions;
  /** Null moves it to the client's own worker. @default the standing queue that it was on, if any */
  taskQueue?: string | null;
  /** @default as it was */
  economy?: boolean;
  /** For a run that has stopped: write up what it has found, in one call, and research no further. */
  wrapUp?: boolean;
}

export interface RunCommand {
  header: JobRecord;
  terms: RunTerms;
  /** As the job gave it, before any default. */
  preview?: boolean;
}

/** Checks a job and freezes it. It writes nothing. */
export async function prepareRun(input: Job, options: RunOptions): Promise<RunCommand> {
  const { economy = false, toolNames, toolsModule } = options;
  const reader = new AttachmentReader();
  const job = await reader.pin(checkJob(input));
  assertRepairable([job]);
  const terms = { ...termsOfJob({ economy }, { job }), ...deliveriesFrom(options) };
  assertAffordable(researchOf(job), terms.limits);
  const readAttachment = (sha256: string): Buffer | undefined => reader.contents.get(sha256);
  const frozen = await freezeJob(
    { tools: toolNames, ...job },
    { date: dateOf(new Date()), economy, readAttachment },
  );
  const header: JobRecord = { type: 'job', fingerprint: fingerprintOf([job], toolsModule), job: frozen };
  return { header, terms, preview: job.preview };
}

export async function startRun(
  context: Context,
  { header, terms, preview }: RunCommand,
  options: RunOptions,
  beforeBeginning?: (log: RunLog) => Promise<void>,
): Promise<RunLog> {
  const { store, config } = context;
  context.sayNotes(header.job.notes);
  const command = commandOfRun({ header, terms }, options, preview ?? (await allowsPreviews(config)));
  const log = await load(store.run(await chooseId(context, command, options)));
  assertSameJob(log, header);
  if (header.parent?.records !== undefined)
    await store.uses.add(store.run(header.parent.id).folder, log.folder);
  await startInTurn(context, () => ({
    start: { kind: 'run', log, header, terms: termsFor(log.state, terms) },
    options: { taskQueue: options.taskQueue, preview, beforeBeginning: async () => beforeBeginning?.(log) },
  }));
  return log;
}

export function commandOfRun(
  { header: { fingerprint, job }, terms }: RunCommand,
  { label = '' }: RunOptions,
  preview = false,
): Command {
  return { kind: 'run', fingerprint, terms, title: `${label} ${preview && job.preview ? job.title : ''}` };
}

/** `given` on top of what a run had. Null removes one. */
export function deliveriesFrom(given: Deliveries, before: Deliveries = {}): Pick<RunTerms, keyof Deliveries> {
  const { out = before.out, webhook = before.webhook, clientOut } = given;
  return { out: out ?? undefined, webhook: checkWebhook(webhook), clientOut };
}

type AddedTasks = Pick<RunTerms, 'check' | 'repair' | 'corrections' | 'hasTable'>;

export function resumeRun(
  context: Context,
  log: RunLog,
  options: ResumeOptions,
  added: AddedTasks = {},
): Promise<void> {
  return startInTurn(context, async () => {
    const { execution, header } = (await log.sync()).state;
    if (header?.parent?.task) throw sideRunError(log.state);
    return {
      start: { kind: 'run', log, terms: termsFor(log.state, resumedTerms(log.state, options, added)) },
      options: { taskQueue: queueToResumeOn(execution, options), resumed: true },
    };
  });
}

function resumedTerms({ job, execution }: RunState, options: ResumeOptions, added: AddedTasks): RunTerms {
  const economy = options.economy ?? execution?.economy ?? false;
  if (economy) assertFitsEconomy(job.params);
  const defaults = defaultLimits(economy);
  // The wall budget of a direct run would end an economy run at its first wait.
  const wall = economy && !execution?.economy ? { wallBudgetMs: defaults.wallBudgetMs } : {};
  const limits = { ...defaults, ...execution?.limits, ...wall, ...checkLimits(options.limits) };
  return withTasks(job, {
    limits,
    economy,
    check: execution?.check,
    repair: execution?.repair,
    corrections: execution?.corrections,
    hasTable: execution?.hasTable,
    ...added,
    baseline: execution?.baseline,
    columns: execution?.columns,
    ...deliveriesFrom(options, execution),
    ...(options.wrapUp && { wrapUp: true }),
  });
}

export function queueToResumeOn(
  previous: Execution | undefined,
  { taskQueue }: Pick<ResumeOptions, 'taskQueue'>,
): string | undefined {
  return taskQueue === undefined && !previous?.owner ? previous?.taskQueue : (taskQueue ?? undefined);
}

export function sideRunError({ id, header }: RunState): LonghaulError {
  return new LonghaulError(
    `${id} is a side run, which only its parent can resume. See: longhaul show ${header?.parent?.id ?? ''}`,
  );
}
