/** Checks the jobs of a batch, and gives each its key. */
import { z } from 'zod';
import { LonghaulError } from '../core/errors.js';
import type { BatchJob, Job } from '../core/job/job.js';
import { isMapping } from '../core/mapping.js';
import { withRowAsPrompt } from './row-prompt.js';
import { checkJob } from './schema.js';
import { fillPath, looseName, mayBeBlank, placeholdersIn, valueOf, variablesIn } from './template.js';

export const MAX_BATCH_JOBS = 100_000;
const MAX_KEY_CHARACTERS = 200;
const MAX_LISTED_BLANKS = 20;

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform((value) => `${value}`.toWellFormed());
const varsSchema = z.record(z.string(), scalar.nullish());
const sheetSchema = z.object({
  row: z.record(z.string(), scalar).optional(),
  rowOrder: z.array(scalar).optional(),
});

interface KeyedJob extends Pick<BatchJob, 'vars' | 'row' | 'rowOrder'> {
  key: string;
  /** The user gave the key. Otherwise it is the job's position, which an inserted row changes. */
  hasOwnKey: boolean;
  job: Job;
}

/** `where` names a job's place in messages, such as its line in a file. */
export function checkBatch(
  jobs: unknown[],
  where: (index: number) => string = (index) => `Job ${index + 1}`,
): KeyedJob[] {
  if (jobs.length === 0) throw new LonghaulError('The batch has no jobs.');
  if (jobs.length > MAX_BATCH_JOBS) throw tooManyJobs('The batch');
  const indexByKey = new Map<string, number>();
  const keyed = Array.from(jobs, (input, index) => {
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
  assertNoBlanks(keyed, where);
  return keyed;
}

export function tooManyJobs(where: string): LonghaulError {
  return new LonghaulError(
    `${where} has more than ${MAX_BATCH_JOBS.toLocaleString('en')} jobs. Split it into several batches.`,
  );
}

function checkBatchJob(input: unknown, index: number, where: string): KeyedJob {
  const written = typeof input === 'string' ? { prompt: input } : input;
  if (!isMapping(written)) throw new LonghaulError(`${where} must be a prompt, or a mapping with a prompt.`);
  const { id, idIsPosition, vars, row, rowOrder, ...settings } = withRowAsPrompt(written);
  const job = checkJob(settings, where);
  const key = checkKey(id ?? index + 1, where);
  const sheet = sheetSchema.safeParse(row === undefined ? {} : { row, rowOrder });
  if (!sheet.success) throw new LonghaulError(`${where}: row must map the titles of columns to text.`);
  const values = vars === undefined ? undefined : checkVars(vars, job.prompt ?? '', where);
  // The row's cells come first, because a variable may also hold the cell's link, which is no part of a file name.
  const names = [sheet.data.row ?? {}, values ?? {}, { id: key }];
  const attachments = job.attachments?.flatMap((path) => fillPath(path, names, where) ?? []);
  return {
    key,
    hasOwnKey: id !== undefined && id !== null && idIsPosition !== true,
    job: attachments ? { ...job, attachments } : job,
    ...(values && { vars: values }),
    ...sheet.data,
  };
}

/** Lists all blank variables in one error, so that the user can fix the sheet in one go. */
function assertNoBlanks(jobs: KeyedJob[], where: (index: number) => string): void {
  const blanks = jobs.flatMap(({ job, vars }, index) => {
    if (!vars) return [];
    const names = variablesIn(job.prompt ?? '').filter(
      (name) => !mayBeBlank(name) && valueOf(name, vars) === undefined,
    );
    return [...new Set(names)].map((name) => ({ index, name }));
  });
  const [first] = blanks;
  if (!first) return;
  const lines = blanks
    .slice(0, MAX_LISTED_BLANKS)
    .map(({ index, name }) => `${where(index)}: the prompt's {{${name}}} has no value.`);
  if (blanks.length > lines.length) lines.push(`And ${blanks.length - lines.length} more.`);
  throw new LonghaulError([...lines, `To allow a blank, write {{${first.name}?}}.`].join('\n'));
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
  if (
    placeholdersIn(prompt).some((name) => looseName(name) === 'date' && valueOf(name, vars) !== undefined)
  ) {
    throw new LonghaulError(
      `${where}: {{date}} is always the day the batch starts. Give your own "date" another name.`,
    );
  }
  return vars;
}
