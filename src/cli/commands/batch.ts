import { access, constants } from 'node:fs/promises';
import { type BatchTerms, planBatch, settingsFrom } from '../../lifecycle/batch-plan.js';
import type { BatchJob } from '../../core/job.js';
import { dollars, plural } from '../../core/text.js';
import { toMicros, toUsd } from '../../core/usage.js';
import { limitsIn } from '../../jobs/schema.js';
import { writingTo } from '../../render/output-folder.js';
import { EXIT } from '../exit-codes.js';
import { type BatchFlags, batchTermsOf, setupOf, type StartFlags } from '../flags.js';
import { withSession } from '../session.js';
import { readBatch, runOptionsOf } from '../starting.js';
import { print, printJson, say } from '../terminal.js';
import { followBatch } from '../views/batch.js';

/** What one real request with ten searches cost. It is an example, not a bound. */
const COSTLY_REQUEST_USD = 1;

export async function batch(
  file: string,
  flags: StartFlags & BatchFlags & { template?: string; dryRun?: boolean },
): Promise<number> {
  const { jobs, title } = await readBatch(file, flags);
  // A command that stays writes the folder itself, on its own machine.
  const terms = { ...batchTermsOf(flags), out: flags.detach ? flags.out : undefined };
  const options = { ...(await runOptionsOf(flags)), ...terms, title };
  const estimate = await estimateOf(jobs, terms);
  if (flags.dryRun) {
    if (flags.json) printJson(estimate);
    else print(describe(estimate));
    return EXIT.ok;
  }

  const { out } = flags;
  if (out !== undefined && !flags.detach) await writingTo(out, () => access(out, constants.W_OK));
  if (flags.budget === undefined)
    say(`There is no --budget. The jobs' own limits add up to ${dollars(estimate.limitsUsd)}.`);
  return withSession(
    { ...setupOf(flags), standing: flags.taskQueue !== undefined, logEndings: true },
    async (longhaul) => followBatch(await longhaul.batch(jobs, options), flags),
  );
}

interface Estimate {
  jobs: number;
  limitsUsd: number;
  budgetUsd: number | null;
  /** How many jobs the concurrency and the budget let run at once. */
  atOnce: number;
  /** Each job can pass its limit by one request. A budget takes that into account as soon as the job ends. */
  requestsPastLimit: number;
  overshootUsd: number;
}

async function estimateOf(jobs: BatchJob[], terms: BatchTerms): Promise<Estimate> {
  const settings = settingsFrom(terms);
  const { entries } = await planBatch(jobs, {});
  const { budgetUsd, concurrency } = settings;
  const limits = entries.map(({ job }) => toMicros(limitsIn(settings, job).maxCostUsd));
  const limitsUsd = toUsd(limits.reduce((sum, micros) => sum + micros, 0));
  const smallest = limits.reduce((least, micros) => Math.min(least, micros));
  const fitting = budgetUsd === null ? Infinity : Math.max(1, Math.floor(toMicros(budgetUsd) / smallest));
  const atOnce = Math.min(entries.length, concurrency, fitting);
  const requestsPastLimit = budgetUsd === null ? entries.length : atOnce;
  return {
    jobs: entries.length,
    limitsUsd,
    budgetUsd,
    atOnce,
    requestsPastLimit,
    overshootUsd: requestsPastLimit * COSTLY_REQUEST_USD,
  };
}

function describe({ jobs, limitsUsd, budgetUsd, atOnce, requestsPastLimit, overshootUsd }: Estimate): string {
  return [
    `${plural(jobs, 'job')}, all valid. Nothing was spent.`,
    `Their cost limits add up to ${dollars(limitsUsd)}. ${budgetUsd === null ? 'There is no budget.' : `The budget is ${dollars(budgetUsd)}, which with the concurrency lets ${plural(atOnce, 'job')} run at a time.`}`,
    `A request in flight cannot be stopped at a price, so ${plural(requestsPastLimit, 'request')} could pass ${budgetUsd === null ? 'that sum' : 'the budget'}: ` +
      `about ${dollars(overshootUsd)} more, if each costs ${dollars(COSTLY_REQUEST_USD)} as a search-heavy one can.`,
  ].join('\n');
}
