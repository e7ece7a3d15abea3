/** The keys of a job, and the messages for values that do not fit them. */
import { z } from 'zod';
import { LonghaulError } from '../core/errors.js';
import type { Job } from '../core/job/job.js';
import { defaultLimits, type LimitOptions, type Limits } from '../core/job/limits.js';
import { isBlank, wellFormed } from '../core/text.js';
import { columnsSchema } from './columns.js';
import { DOMAIN_HINT, plainDomain } from './domains.js';
import { DURATION_HINT, durationMs, parseDuration } from './duration.js';
import { schemaProblem } from './output-schema.js';
import { refusedSettings } from './refused-settings.js';

/** About a million tokens, the largest context window. */
const MAX_PROMPT_CHARACTERS = 4_000_000;

const text = z.string('must be text (put it in quotes)');
const filledText = text.refine((value) => !isBlank(value), 'is empty');
const flag = z.boolean('must be true or false');
const count = (least: number): z.ZodInt => {
  const hint = `must be a whole number, ${least} or more`;
  return z.int(hint).min(least, hint);
};
const list = <T extends z.ZodType>(item: T): z.ZodArray<T> => z.array(item, 'must be a list');
const anyObject = z.record(z.string(), z.unknown(), 'must be a mapping of keys to values');
const blocks = z.array(z.looseObject({ type: z.string() })).min(1);
const domains = list(text.transform(plainDomain).pipe(z.string(DOMAIN_HINT))).min(1, 'is empty');
const DOLLARS_HINT = 'must be a number of dollars above 0, such as 2.5';

const model = text.trim().regex(/^\S+$/, 'must be a model id, such as claude-sonnet-5-6');

const limitsSchema = z
  .strictObject(
    {
      maxContinuations: count(0),
      wallBudget: z.string(DURATION_HINT).refine((value) => (parseDuration(value) ?? 0) > 0, DURATION_HINT),
      maxCostUsd: z.number(DOLLARS_HINT).positive(DOLLARS_HINT).max(1e9, DOLLARS_HINT),
      maxTotalTokens: count(1),
    },
    'must be a mapping, such as { maxCostUsd: 5 }',
  )
  .partial();

const jobSchema = z
  .strictObject(
    {
      prompt: filledText.max(MAX_PROMPT_CHARACTERS, `is longer than ${MAX_PROMPT_CHARACTERS} characters`),
      messages: list(
        z.looseObject({
          role: z.enum(['user', 'assistant', 'system'], 'must be user, assistant or system'),
          content: z.union([filledText, blocks], 'must be text or a list of content blocks'),
        }),
      ).min(1, 'is empty'),
      system: z.union([text, blocks], 'must be text or a list of text blocks'),
      model,
      maxTokens: count(1),
      serverTools: list(
        z.union(
          [z.enum(['web_search', 'web_fetch', 'code_execution']), z.looseObject({ type: z.string() })],
          'must be web_search, web_fetch, code_execution, or an API tool object with a type',
        ),
      ),
      domains,
      blockDomains: domains,
      filtering: flag,
      tools: list(filledText),
      attachments: list(filledText),
      outputSchema: anyObject.superRefine((schema, context) => {
        const problem = schemaProblem(schema);
        if (problem) context.addIssue(problem);
      }),
      columns: columnsSchema,
      expect: z
        .strictObject(
          { minWords: count(0), minSources: count(0) },
          'must be a mapping, such as { minWords: 800 }',
        )
        .partial(),
      onMaxTokens: z.enum(['continue', 'stop'], 'must be continue or stop'),
      cache: z.enum(['5m', '1h', 'none'], 'must be 5m, 1h or none'),
      resumption: flag,
      compaction: z.union(
        [flag, z.strictObject({ triggerTokens: count(50_000) })],
        'must be true, false or { triggerTokens: N }, with N at least 50000',
      ),
      wrapUp: flag,
      check: z.union([flag, z.strictObject({ model }).partial()], 'must be true, false or { model: ID }'),
      repair: flag,
      deep: z.union(
        [
          flag,
          z.strictObject({ branches: count(1).max(20), rounds: count(0).max(5), reviewPlan: flag }).partial(),
        ],
        'must be true, false or { branches: 1 to 20, rounds: 0 to 5, reviewPlan }',
      ),
      tag: text.regex(/^[\w.:/-]{1,64}$/, 'must be up to 64 letters, digits and . _ - : /'),
      preview: flag,
      limits: limitsSchema,
      request: z.looseObject(
        { mcp_servers: list(anyObject).optional(), betas: list(text).optional() },
        'must be a mapping of API parameters',
      ),
    },
    'must be a mapping with at least a "prompt" key',
  )
  .partial();

export const JOB_KEYS = Object.keys(jobSchema.shape);
export const LIMIT_KEYS = Object.keys(limitsSchema.shape);

/** Whether a job key could have this value. */
export function fitsKey(key: string, value: unknown): boolean {
  return jobSchema.safeParse({ [key]: value }).success;
}

/** Checks a job as the user wrote it, and fills in nothing. `where` names its place in messages. */
export function checkJob(input: unknown, where = 'The job'): Job {
  const job = wellFormed(parse(jobSchema, input, where)) as Job;
  if ((job.prompt === undefined) === (job.messages === undefined)) {
    const problem = job.prompt
      ? 'has both "prompt" and "messages"; keep one'
      : 'needs a prompt (or "messages")';
    throw new LonghaulError(`${where} ${problem}.`);
  }
  const refused = [...refusedSettings(job)];
  if (refused.length > 0) throw new LonghaulError(`${where}: ${refused.join('; ')}.`);
  // Line endings are unified, so that saving a file in another editor does not make a different job.
  return job.prompt === undefined ? job : { ...job, prompt: job.prompt.replace(/\r\n?/g, '\n').trim() };
}

/** The limits that were given, checked and in the units that the workflow uses. */
export function checkLimits(input: LimitOptions = {}): Partial<Limits> {
  const { wallBudget, ...rest } = wellFormed(parse(limitsSchema, input, 'The limits'));
  return wallBudget === undefined ? rest : { ...rest, wallBudgetMs: durationMs(wallBudget, 'wallBudget') };
}

/** A job's limits: the defaults, then its own, then those that a batch sets for all its jobs. */
export function limitsIn(
  terms: { economy: boolean; limits?: Partial<Limits> },
  job: Pick<Job, 'limits'>,
): Limits {
  return { ...defaultLimits(terms.economy), ...checkLimits(job.limits), ...terms.limits };
}

function parse<T>(schema: z.ZodType<T>, input: unknown, where: string): T {
  const parsed = schema.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new LonghaulError(`${where}: ${parsed.error.issues.slice(0, 5).map(describe).join('; ')}.`);
}

function describe(issue: z.core.$ZodIssue): string {
  const path = z.core.toDotPath(issue.path);
  const isQuoted =
    issue.code === 'invalid_type' &&
    typeof issue.input === 'string' &&
    /^([\d.]+|true|false)$/.test(issue.input);
  if (issue.code !== 'unrecognized_keys')
    return `${path || 'it'} ${issue.message}${isQuoted && issue.expected !== 'array' ? ', without quotes' : ''}`;
  return issue.keys
    .map((key) => `unknown key "${path ? `${path}.` : ''}${key}" (${adviceFor(key, path)})`)
    .join('; ');
}

function adviceFor(key: string, path: string): string {
  const squash = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, '');
  const alike = (name: string): boolean => squash(key).length > 3 && squash(name).startsWith(squash(key));
  const known = { limits: LIMIT_KEYS, expect: ['minWords', 'minSources'] }[path] ?? JOB_KEYS;
  const meant = known.find(alike) ?? LIMIT_KEYS.filter(alike).map((name) => `limits.${name}`)[0];
  return meant ? `did you mean "${meant}"?` : `the keys are ${known.join(', ')}`;
}
