import { z } from 'zod';
import { LonghaulError } from '../core/errors.js';
import type { Job } from '../core/job.js';
import { checkJob } from './schema.js';

export const MAX_BATCH_JOBS = 100_000;
const MAX_KEY_CHARACTERS = 200;

const PLACEHOLDER = /\{\{([^{}\n]{1,200})\}\}/g;

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform((value) => `${value}`.toWellFormed());
const varsSchema = z.record(z.string(), scalar.nullish());

export interface KeyedJob {
  key: string;
  job: Job;
  vars?: Record<string, string>;
}

/** Checks every job of a batch and gives each its key. `where` names a job's place in messages. */
export function checkBatch(
  jobs: unknown[],
  where: (index: number) => string = (index) => `Job ${index + 1}`,
): KeyedJob[] {
  if (jobs.length === 0) throw new LonghaulError('The batch has no jobs.');
  if (jobs.length > MAX_BATCH_JOBS) throw tooManyJobs('The batch');
  const indexByKey = new Map<string, number>();
  return Array.from(jobs, (input, index) => {
    const checked = checkBatchJob(input, index, where(index));
    const earlier = indexByKey.get(checked.key);
    if (earlier !== undefined) {
      throw new LonghaulError(
        `${where(index)}: the id "${checked.key}" is already taken (${where(earlier)}). Give each job its own; a job without one has its position.`,
      );
    }
    indexByKey.set(checked.key, index);
    return checked;
  });
}

/** One pass, so a value that looks like a placeholder stays text. */
export function fillPrompt(prompt: string, vars: Record<string, string> | undefined, date: string): string {
  return prompt.replace(PLACEHOLDER, (placeholder, name: string) =>
    looseName(name) === 'date' ? date : (valueOf(name, vars ?? {}) ?? placeholder),
  );
}

/** The names in a prompt's placeholders, as written, without `date`. */
export function variablesIn(prompt: string): string[] {
  return placeholdersIn(prompt).filter((name) => looseName(name) !== 'date');
}

/** A name without its case, spaces and punctuation, so that `Max cost (USD)` is `maxCostUsd`. */
export function looseName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\p{P}\p{Z}\p{C}]/gu, '');
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function tooManyJobs(where: string): LonghaulError {
  return new LonghaulError(
    `${where} has more than ${MAX_BATCH_JOBS.toLocaleString('en')} jobs. Split it into several batches.`,
  );
}

function checkBatchJob(input: unknown, index: number, where: string): KeyedJob {
  const written = typeof input === 'string' ? { prompt: input } : input;
  if (!isMapping(written)) throw new LonghaulError(`${where} must be a prompt, or a mapping with a prompt.`);
  const { id, vars, ...settings } = written;
  const job = checkJob(settings, where);
  const key = checkKey(id ?? index + 1, where);
  return vars === undefined ? { key, job } : { key, job, vars: checkVars(vars, job.prompt ?? '', where) };
}

function checkKey(id: unknown, where: string): string {
  const isExactNumber = typeof id === 'number' && Math.abs(id) <= Number.MAX_SAFE_INTEGER;
  if (typeof id !== 'string' && !isExactNumber)
    throw new LonghaulError(`${where}: id must be text (put it in quotes).`);
  const key = String(id).toWellFormed().normalize().trim();
  if (key === '' || key.length > MAX_KEY_CHARACTERS || /\p{Cc}/u.test(key)) {
    throw new LonghaulError(`${where}: id must be one line of 1 to ${MAX_KEY_CHARACTERS} characters.`);
  }
  return key;
}

function checkVars(input: unknown, prompt: string, where: string): Record<string, string> {
  const parsed = varsSchema.safeParse(input);
  if (!parsed.success)
    throw new LonghaulError(`${where}: vars must map names to text, such as { city: Oslo }.`);
  const vars = Object.fromEntries(
    Object.entries(parsed.data).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
  );
  for (const name of placeholdersIn(prompt)) {
    const hasValue = valueOf(name, vars) !== undefined;
    if (looseName(name) !== 'date') {
      if (!hasValue) throw new LonghaulError(`${where}: the prompt's {{${name}}} has no value.`);
    } else if (hasValue) {
      throw new LonghaulError(
        `${where}: {{date}} is always the day the batch starts. Give your own "date" another name.`,
      );
    }
  }
  return vars;
}

export function placeholdersIn(prompt: string): string[] {
  return Array.from(prompt.matchAll(PLACEHOLDER), ([, name = '']) => name.trim());
}

function valueOf(name: string, vars: Record<string, string>): string | undefined {
  if (Object.hasOwn(vars, name.trim())) return vars[name.trim()];
  return Object.entries(vars).find(([key]) => looseName(key) === looseName(name))?.[1];
}
