/** Checks a batch, whole, before anything is stored or spent. */
import { z } from 'zod';
import { assertAffordable } from '../core/job/deep.js';
import { researchOf } from '../core/job/research.js';
import type { BatchSettings, ManifestEntry } from '../core/log/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob, Job } from '../core/job/job.js';
import type { LimitOptions } from '../core/job/limits.js';
import { distinct } from '../core/mapping.js';
import { FETCHABLE_HINT, isFetchable, SECRET_REFERENCE } from '../core/secrets.js';
import { plural } from '../core/text.js';
import { AttachmentReader } from '../jobs/attachments.js';
import { checkBatch } from '../jobs/batch.js';
import { fingerprintOf, slugOf } from '../jobs/identity.js';
import { assertFitsEconomy } from '../jobs/refused-settings.js';
import { researchIdOf } from '../jobs/row-identity.js';
import { checkLimits, limitsIn } from '../jobs/schema.js';
import { toolNotes } from '../jobs/server-tools.js';
import { describeNote } from '../render/notes.js';
import type { ManifestDraft } from '../store/manifest.js';

/** Where a batch or a schedule already has a budget, a folder or a webhook, null removes it. */
export interface BatchSettingOptions {
  /** The most that all its jobs may spend together, over all executions. @default none */
  budgetUsd?: number | null;
  /** How many jobs run at a time, up to 1,000. @default 8 */
  concurrency?: number;
  /** These override each job's own limits. */
  limits?: LimitOptions;
  economy?: boolean;
  /** A folder on the worker, where it writes the report and the answers when the batch ends. */
  out?: string | null;
  /** Gets a JSON summary when the batch ends: a URL, or `${NAME}` for a variable that the worker may read. */
  webhook?: string | null;
  /** @internal Where the command that follows the batch writes its results. */
  clientOut?: string;
}

export interface BatchPlan extends ManifestDraft {
  fingerprint: string;
  title: string;
}

/** An economy job uses no slot while it waits, and each wait can take an hour. So many more run at once. */
const defaultConcurrency = (economy: boolean): number => (economy ? 500 : 8);

const DEFAULT_SETTINGS: BatchSettings = {
  economy: false,
  budgetUsd: null,
  concurrency: defaultConcurrency(false),
  limits: {},
  out: null,
  webhook: null,
};

export async function planBatch(
  jobs: readonly BatchJob[],
  options: { title?: string; toolsModule?: string; toolNames?: string[] },
): Promise<BatchPlan> {
  const reader = new AttachmentReader();
  const entries: ManifestEntry[] = [];
  for (const [index, { key, hasOwnKey, job, vars, row, rowOrder }] of checkBatch([...jobs]).entries()) {
    const position = String(index + 1);
    const slug = key === position ? '' : slugOf(key);
    const cells =
      row && (rowOrder ?? Object.keys(row)).map((title): [string, string] => [title, row[title] ?? '']);
    const suffix = slug ? `${position}-${slug}` : position;
    entries.push({ key, hasOwnKey, suffix, job: await reader.pin(job), vars, row: cells });
  }
  assertRepairable(entries.map(({ job }) => job));
  const fingerprint = fingerprintOf(
    entries.map(({ key, job, vars }) => ({ ...job, key, vars })),
    options.toolsModule,
  );
  return {
    entries: entries.map((entry) => ({
      ...entry,
      research: researchIdOf(entry, options.toolsModule),
      job: { tools: options.toolNames, ...entry.job },
    })),
    readAttachment: (sha256) => reader.contents.get(sha256),
    fingerprint,
    title: options.title ?? `Batch of ${plural(entries.length, 'job')}`,
  };
}

/** A batch may repair the jobs that have columns, and have others beside them. */
export function assertRepairable(jobs: Pick<Job, 'repair' | 'columns'>[]): void {
  const asking = jobs.filter(({ repair }) => repair);
  if (asking.length > 0 && !asking.some(({ columns }) => columns))
    throw new LonghaulError('Only cells can be repaired. Add a column, or leave out --repair.');
}

/** Refuses what cannot run on these settings, and returns what the jobs' authors should hear before they start. */
export function checkAgainst(settings: BatchSettings, entries: ManifestEntry[]): string[] {
  for (const { key, job } of entries) {
    if (settings.economy) assertFitsEconomy(job.request, `Job ${key}`);
    assertAffordable(researchOf(job), limitsIn(settings, job), `Job ${key}`);
  }
  return distinct(entries.flatMap(({ job }) => toolNotes(job))).map(describeNote);
}

/** `terms` on top of the settings that a batch had. */
export function settingsFrom(
  terms: BatchSettingOptions,
  before: BatchSettings = DEFAULT_SETTINGS,
): BatchSettings {
  const { budgetUsd = before.budgetUsd, economy = before.economy } = terms;
  const wasChosen = before.concurrency !== defaultConcurrency(before.economy);
  const { concurrency = wasChosen ? before.concurrency : defaultConcurrency(economy) } = terms;
  const { out = before.out, webhook = before.webhook } = terms;
  // A folder for the worker takes the place of the one that an earlier command wrote.
  const clientOut = terms.clientOut ?? (terms.out ? undefined : before.clientOut);
  checkBudget(budgetUsd);
  if (!z.int().min(1).max(1000).safeParse(concurrency).success) {
    throw new LonghaulError('The concurrency must be a whole number from 1 to 1000.');
  }
  checkWebhook(webhook);
  return {
    budgetUsd,
    concurrency,
    economy,
    out,
    webhook,
    clientOut,
    limits: { ...before.limits, ...checkLimits(terms.limits) },
  };
}

export function checkBudget(budgetUsd: number | null | undefined): number | undefined {
  if (!z.number().positive().nullish().safeParse(budgetUsd).success)
    throw new LonghaulError('The budget must be a number of dollars above 0.');
  return budgetUsd ?? undefined;
}

export function checkWebhook(webhook: string | null | undefined): string | undefined {
  if (webhook === null || webhook === undefined) return undefined;
  if (SECRET_REFERENCE.test(webhook) || isFetchable(webhook)) return webhook;
  throw new LonghaulError(
    `The webhook must be ${FETCHABLE_HINT}, or \${NAME} for a variable that the worker may read.`,
  );
}
