/** What a batch's jobs are likely to cost: their tokens, at the prices of the command. */
import { isUtf8 } from 'node:buffer';
import type { PinnedJob } from '../../core/job/job.js';
import { researchOf } from '../../core/job/research.js';
import type { RunTerms } from '../../core/log/executions.js';
import type { RunState } from '../../core/log/run-state.js';
import { MULTIPLIERS, type Prices, ratesFor, WEB_SEARCH_MICROS } from '../../core/prices.js';
import { addUsage, CHARACTERS_PER_TOKEN, NO_USAGE, toMicros, toUsd, type Usage } from '../../core/usage.js';
import { DEFAULT_MODEL } from '../../jobs/models.js';
import { serverToolsOf } from '../../jobs/server-tools.js';

export interface JobToBuy {
  job: PinnedJob;
  /** Its prompt, with the variables filled in. */
  prompt: string;
  terms: RunTerms;
}

export interface Pricing {
  prices: Prices;
  cheapModel: string;
  /** By hash. */
  attachments: Map<string, AttachmentSize>;
}

interface AttachmentSize {
  kind: 'pdf' | 'text' | 'image';
  bytes: number;
}

export interface Estimate {
  /** From the tokens of earlier jobs of the same kind, if there are any. */
  likelyUsd: number | null;
  /** From what a light and a heavy job are assumed to use. */
  rangeUsd: { low: number; high: number };
}

/** The tokens of a job's research, and of each task after it. */
interface Work {
  research: Usage;
  tasks: Partial<Record<string, Usage>>;
}

/** The ends of the rough range. docs/costs.md states them. */
const LIGHT = {
  lookups: 2,
  outputTokens: 1000,
  branches: 3,
  taskTokens: 2000,
  checkTokens: 20_000,
  pdfBytesPerToken: 200,
};
const HEAVY = {
  lookups: 15,
  outputTokens: 8000,
  branches: 12,
  taskTokens: 20_000,
  checkTokens: 300_000,
  pdfBytesPerToken: 20,
};
type Size = typeof LIGHT;

/** Ten searches made a context of 80,000 tokens in a recorded response. */
const LOOKUP_TOKENS = 8000;
const WEB_TOOL_TOKENS = 2500;
const IMAGE_TOKENS = 1600;
/** What a task writes, as a part of what it reads. */
const TASK_OUTPUT = 0.1;

/** `earlier` are completed jobs of the same file. They may have run on another model, or at other prices. */
export function estimateCost(jobs: JobToBuy[], earlier: RunState[], pricing: Pricing): Estimate {
  const measured = new Map<string, Work>();
  for (const kind of new Set(earlier.map(({ job }) => job.research.kind)))
    measured.set(kind, averageOf(earlier.filter(({ job }) => job.research.kind === kind).map(workOf)));

  let [low, high] = [0, 0];
  let likely = measured.size > 0 ? 0 : undefined;
  for (const toBuy of jobs) {
    const [light, heavy] = [assumedWork(toBuy, LIGHT, pricing), assumedWork(toBuy, HEAVY, pricing)];
    low += costOf(light, toBuy, pricing);
    high += costOf(heavy, toBuy, pricing);
    const known = measured.get(researchOf(toBuy.job).kind);
    if (likely !== undefined && known) {
      const tasks = { ...averageOf([light, heavy]).tasks, ...known.tasks };
      likely += costOf({ research: known.research, tasks }, toBuy, pricing);
    } else {
      likely = undefined;
    }
  }
  const inUsd = (micros: number): number => toUsd(Math.round(micros));
  return {
    likelyUsd: likely === undefined ? null : inUsd(likely),
    rangeUsd: { low: inUsd(low), high: inUsd(high) },
  };
}

function costOf(
  { research, tasks }: Work,
  { job, terms }: JobToBuy,
  { prices, cheapModel }: Pricing,
): number {
  const cachesForAnHour = (job.cache ?? (terms.economy ? '1h' : '5m')) === '1h';
  const priced = (usage: Usage, model: string): number => {
    const { input, output, cacheRead, cacheWrite5m, cacheWrite1h } = ratesFor(model, 0, prices);
    const cacheWrite = cachesForAnHour ? cacheWrite1h : cacheWrite5m;
    const cached =
      job.cache === 'none'
        ? (usage.cacheReadTokens + usage.cacheWriteTokens) * input
        : usage.cacheReadTokens * cacheRead + usage.cacheWriteTokens * cacheWrite;
    const tokens = usage.inputTokens * input + cached + usage.outputTokens * output;
    return tokens * (terms.economy ? MULTIPLIERS.batch : 1) + usage.webSearchRequests * WEB_SEARCH_MICROS;
  };
  const { model = DEFAULT_MODEL } = job;
  let micros = priced(research, model);
  for (const { task } of terms.tasks) {
    const named = task === 'check' ? terms.check?.model : undefined;
    micros += priced(tasks[task] ?? NO_USAGE, task === 'repair' ? model : (named ?? cheapModel));
  }
  return Math.min(micros, toMicros(terms.limits.maxCostUsd));
}

function workOf(run: RunState): Work {
  const tasks: Work['tasks'] = {};
  let research = run.totals().usage;
  const afterAnswer = new Set(run.executions.flatMap((execution) => execution.tasks.map(({ task }) => task)));
  for (const { task, spend } of run.sideRuns.all) {
    if (!spend || !afterAnswer.has(task)) continue;
    tasks[task] = addUsage(tasks[task] ?? NO_USAGE, spend.usage);
    research = addUsage(research, scaled(spend.usage, -1));
  }
  return { research, tasks };
}

function averageOf(works: Work[]): Work {
  const mean = (usages: Usage[]): Usage => scaled(usages.reduce(addUsage), 1 / usages.length);
  const names = new Set(works.flatMap(({ tasks }) => Object.keys(tasks)));
  return {
    research: mean(works.map(({ research }) => research)),
    tasks: Object.fromEntries(
      [...names].map((name) => [name, mean(works.flatMap(({ tasks }) => tasks[name] ?? []))]),
    ),
  };
}

function assumedWork(toBuy: JobToBuy, size: Size, pricing: Pricing): Work {
  const reading = (inputTokens: number): Usage => ({
    ...NO_USAGE,
    inputTokens,
    outputTokens: inputTokens * TASK_OUTPUT,
  });
  const conversation = assumedConversation(toBuy, size, pricing);
  const usageOf = (task: string): Usage => {
    if (task === 'repair') return size === HEAVY ? conversation : NO_USAGE;
    return reading(task === 'check' ? size.checkTokens : size.taskTokens);
  };
  const tasks = Object.fromEntries(toBuy.terms.tasks.map(({ task }) => [task, usageOf(task)]));
  const research = researchOf(toBuy.job);
  if (!('branches' in research)) return { research: conversation, tasks };
  const branches = Math.min(size.branches, research.branches * (1 + research.rounds));
  // The looks for gaps and the writer each read what the branches wrote.
  const writing = reading(branches * size.outputTokens * (1 + research.rounds));
  return { research: addUsage(scaled(conversation, branches), writing), tasks };
}

/** The model is called once more for each lookup, and reads all that came before from the cache. */
function assumedConversation(toBuy: JobToBuy, size: Size, pricing: Pricing): Usage {
  const types = serverToolsOf(toBuy.job).map(({ type }) => type ?? '');
  const lookups = types.some((type) => type.startsWith('web_')) ? size.lookups : 0;
  const opening = openingTokens(toBuy, size, pricing) + (lookups > 0 ? WEB_TOOL_TOKENS : 0);
  return {
    ...NO_USAGE,
    cacheWriteTokens: opening + lookups * LOOKUP_TOKENS,
    cacheReadTokens: lookups * opening + ((lookups * (lookups - 1)) / 2) * LOOKUP_TOKENS,
    outputTokens: size.outputTokens,
    webSearchRequests: types.some((type) => type.startsWith('web_search')) ? lookups : 0,
  };
}

export function sizeOfAttachment(file: Buffer): AttachmentSize {
  if (file.subarray(0, 4).toString() === '%PDF') return { kind: 'pdf', bytes: file.length };
  return { kind: isUtf8(file) ? 'text' : 'image', bytes: file.length };
}

function openingTokens({ job, prompt }: JobToBuy, size: Size, { attachments }: Pricing): number {
  let tokens =
    JSON.stringify([job.messages ?? prompt, job.system, job.columns]).length / CHARACTERS_PER_TOKEN;
  for (const { sha256 } of job.attachments ?? []) {
    const { kind, bytes = 0 } = attachments.get(sha256) ?? {};
    if (kind === 'image') tokens += IMAGE_TOKENS;
    else tokens += bytes / (kind === 'pdf' ? size.pdfBytesPerToken : CHARACTERS_PER_TOKEN);
  }
  return tokens;
}

function scaled(usage: Usage, factor: number): Usage {
  const entries = Object.entries(usage) as [keyof Usage, number][];
  return entries.reduce((result, [name, count]) => ({ ...result, [name]: count * factor }), NO_USAGE);
}
