/** Checks a batch, whole, before anything is stored or spent. */
import { z } from 'zod';
import type { BatchSettings, ManifestEntry } from '../core/batch.js';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob } from '../core/job.js';
import type { LimitOptions } from '../core/limits.js';
import { FETCHABLE_HINT, isFetchable, SECRET_REFERENCE } from '../core/secrets.js';
import { plural } from '../core/text.js';
import { AttachmentReader } from '../jobs/attachments.js';
import { checkBatch } from '../jobs/batch.js';
import { fingerprintOf, slugOf } from '../jobs/identity.js';
import { checkLimits } from '../jobs/schema.js';

/** Where a batch or a schedule already has a budget, a folder or a webhook, null removes it. */
export interface BatchTerms {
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
}

export interface BatchPlan {
  entries: ManifestEntry[];
  attachments: Map<string, Buffer>;
  fingerprint: string;
  title: string;
}

export const DEFAULT_SETTINGS: BatchSettings = {
  economy: false,
  budgetUsd: null,
  concurrency: 8,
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
  for (const [index, { key, job, vars }] of checkBatch([...jobs]).entries()) {
    const position = String(index + 1);
    const slug = key === position ? '' : slugOf(key);
    entries.push({ key, suffix: slug ? `${position}-${slug}` : position, job: await reader.pin(job), vars });
  }
  const fingerprint = fingerprintOf(
    entries.map(({ key, job, vars }) => ({ ...job, key, vars })),
    options.toolsModule,
  );
  return {
    entries: entries.map((entry) => ({ ...entry, job: { tools: options.toolNames, ...entry.job } })),
    attachments: reader.contents,
    fingerprint,
    title: options.title ?? `Batch of ${plural(entries.length, 'job')}`,
  };
}

/** `terms` on top of the settings that a batch had. */
export function settingsFrom(terms: BatchTerms, before: BatchSettings = DEFAULT_SETTINGS): BatchSettings {
  const { budgetUsd = before.budgetUsd, concurrency = before.concurrency, economy = before.economy } = terms;
  const { out = before.out, webhook = before.webhook } = terms;
  if (budgetUsd !== null && !z.number().positive().safeParse(budgetUsd).success) {
    throw new LonghaulError('The budget must be a number of dollars above 0.');
  }
  if (!z.int().min(1).max(1000).safeParse(concurrency).success) {
    throw new LonghaulError('The concurrency must be a whole number from 1 to 1000.');
  }
  if (webhook !== null && !SECRET_REFERENCE.test(webhook) && !isFetchable(webhook)) {
    throw new LonghaulError(
      `The webhook must be ${FETCHABLE_HINT}, or \${NAME} for a variable that the worker may read.`,
    );
  }
  return {
    budgetUsd,
    concurrency,
    economy,
    out,
    webhook,
    limits: { ...before.limits, ...checkLimits(terms.limits) },
  };
}
