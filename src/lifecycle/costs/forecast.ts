/** The likely cost of what a batch is about to buy, going by its series, and whether the monthly caps have room for that. */
import type { Config } from '../../config.js';
import { isUnreadable } from '../../core/errors.js';
import { CHEAP_MODEL } from '../../core/job/job.js';
import type { BatchTerms, ManifestJob } from '../../core/log/batch.js';
import type { RunState } from '../../core/log/run-state.js';
import { covers } from '../../core/log/spend-cap.js';
import type { PlannedJob } from '../../core/pool/protocol.js';
import { toUsd } from '../../core/usage.js';
import { dateOf } from '../../jobs/freeze.js';
import { pricesWith, readPrices } from '../../jobs/prices.js';
import { promptOf } from '../../jobs/prompt.js';
import { readJobs } from '../../queries/batch-jobs.js';
import { summarise } from '../../queries/batch-summary.js';
import { termsOfJob } from '../../queries/job-terms.js';
import type { Reader } from '../../queries/reader.js';
import { readSpendCaps } from '../../queries/spend-caps.js';
import { capNotice } from '../../render/notices.js';
import type { ManifestDraft } from '../../store/manifest.js';
import { batchesOf, type Series, seriesOf } from '../../store/series.js';
import type { BatchLog } from '../../store/store.js';
import { type Estimate, estimateCost, type Pricing, sizeOfAttachment } from './estimate.js';

/** How many earlier jobs an estimate reads. */
const SAMPLE_JOBS = 50;

type Rates = Pick<Pricing, 'prices' | 'cheapModel'>;

interface BatchToBuy extends Pick<ManifestDraft, 'readAttachment'> {
  log: BatchLog;
  terms: BatchTerms;
  entries: ManifestJob[];
  series: Series;
  /** The batch to go by if the series has no completed job. @default this one */
  reuse?: string;
}

interface Forecast {
  costOf: (work: PlannedJob[]) => Estimate;
  /** The completed jobs that it goes by. */
  sample: { batch: string; jobs: number } | null;
}

export async function ratesOf(config: Config): Promise<Rates> {
  return { prices: pricesWith(await readPrices(config)), cheapModel: config.cheapModel ?? CHEAP_MODEL };
}

export async function forecastFor(reader: Reader, batch: BatchToBuy, rates: Rates): Promise<Forecast> {
  const { entries, terms } = batch;
  const date = dateOf(new Date());
  const sample = await sampleOf(reader, batch);
  const pricing = { ...rates, attachments: await attachmentSizesOf(batch) };
  return {
    costOf(work) {
      const toBuy = work
        .flatMap(({ index }) => entries[index] ?? [])
        .map((entry) => ({ job: entry.job, prompt: promptOf(entry, date), terms: termsOfJob(terms, entry) }));
      return estimateCost(toBuy, sample?.runs ?? [], pricing);
    },
    sample: sample ? { batch: sample.batch, jobs: sample.runs.length } : null,
  };
}

/** A warning for each monthly cap that has too little left for the batch's remaining research. */
export async function capWarnings(
  reader: Reader,
  { costOf }: Forecast,
  { work, spentMicros }: { work: PlannedJob[]; spentMicros: number },
  budgetUsd: number | null,
): Promise<string[]> {
  const research = work.filter(({ isOnlyTasks }) => !isOnlyTasks);
  const budgetLeftUsd = (budgetUsd ?? Infinity) - toUsd(spentMicros);
  return (await readSpendCaps(reader)).flatMap((cap) => {
    const { likelyUsd, rangeUsd } = costOf(research.filter(({ tag = null }) => covers(cap.tag, tag)));
    const likelyOr = (usd: number): number => Math.min(likelyUsd ?? usd, budgetLeftUsd);
    return capNotice(cap, { lowUsd: likelyOr(rangeUsd.low), highUsd: likelyOr(rangeUsd.high) }) ?? [];
  });
}

/** The same for an execution that has just begun, whether by a command, by `resume` or as a schedule's night. */
export async function capWarningsAtStart(reader: Reader, log: BatchLog, rates: Rates): Promise<string[]> {
  const { store } = reader;
  if (!(await store.spendCaps.exist())) return [];
  const { plan: terms } = log.state;
  const entries = await store.allJobsOf(log);
  const { readAttachment } = store.manifestOf(log);
  const batch = { log, terms, entries, readAttachment, series: seriesOf(log.state) };
  const summary = await summarise(reader, log, terms, { entries, isIdle: true });
  return capWarnings(reader, await forecastFor(reader, batch, rates), summary, terms.budgetUsd);
}

async function attachmentSizesOf({ entries, readAttachment }: BatchToBuy): Promise<Pricing['attachments']> {
  const sizes: Pricing['attachments'] = new Map();
  for (const { sha256 } of entries.flatMap(({ job }) => job.attachments ?? [])) {
    const file = sizes.has(sha256) ? undefined : await readAttachment(sha256);
    if (file) sizes.set(sha256, sizeOfAttachment(file));
  }
  return sizes;
}

/** Completed jobs of the newest batch of the series that has any. */
async function sampleOf(
  reader: Reader,
  { log: own, series, reuse }: BatchToBuy,
): Promise<{ batch: string; runs: RunState[] } | undefined> {
  const sampleIn = async (log: BatchLog): ReturnType<typeof sampleOf> => {
    const runs: RunState[] = [];
    try {
      for await (const { row, run } of readJobs(reader, log, { whole: true })) {
        if (row.status === 'completed' && run) runs.push(run);
        if (runs.length === SAMPLE_JOBS) break;
      }
    } catch (error) {
      if (!isUnreadable(error)) throw error;
    }
    return runs.length > 0 ? { batch: log.state.id, runs } : undefined;
  };
  for await (const log of batchesOf(reader.store, series)) {
    const sample = await sampleIn(log);
    if (sample) return sample;
  }
  const named = reuse === undefined ? own : await reader.store.batch(reuse).sync();
  return named.state.execution && sampleIn(named);
}
