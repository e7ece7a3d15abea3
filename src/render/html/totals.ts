import type { JobStatus } from '../../core/batch-result.js';
import type { RunDetails } from '../../core/result.js';
import { dollars } from '../../core/text.js';
import { addUsage, cacheHitRate, NO_USAGE, promptTokens, totalTokens } from '../../core/usage.js';
import type { ReportJob, WholeReport } from '../report.js';
import { compact, count, share, type Tone, TONES, words } from './format.js';

interface Tile {
  label: string;
  value: string;
  note: string;
}

interface StatusShare {
  label: string;
  tone: Tone;
  x: string;
  width: string;
}

export interface TotalsView {
  cost: Tile & { filled: string | null; tone: Tone };
  continuations: string;
  statuses: StatusShare[];
  tiles: Tile[];
}

export function totalsView(report: WholeReport): TotalsView {
  const runs = report.jobs.flatMap(({ details }) => details ?? []);
  const sum = (pick: (run: RunDetails) => number): number =>
    runs.reduce((total, run) => total + pick(run), 0);
  const usage = runs.map(({ totals }) => totals.usage).reduce(addUsage, NO_USAGE);
  const lostAttempts = sum(({ totals }) => totals.lost.attempts);
  const savedUsd = sum(({ cache }) => cache.savedUsd);
  const lostUsd = sum(({ totals }) => totals.lost.estimatedCostUsd);
  return {
    cost: costTile(report),
    continuations: count(sum(({ totals }) => totals.continuations)),
    statuses: statusShares(report.jobs),
    tiles: [
      {
        label: 'Tokens',
        value: compact(totalTokens(usage)),
        note: `${compact(promptTokens(usage))} read, ${compact(usage.outputTokens)} written`,
      },
      {
        label: 'Searches',
        value: count(usage.webSearchRequests),
        note: `${count(usage.webFetchRequests)} fetched, ${count(sum((run) => run.failedLookups.length))} failed`,
      },
      {
        label: 'Cache hit rate',
        value: `${Math.round(cacheHitRate(usage) * 100)}%`,
        note: savedUsd < 0 ? `cost ${dollars(-savedUsd)} extra` : `saved ${dollars(savedUsd)}`,
      },
      {
        label: 'Lost attempts',
        value: count(lostAttempts),
        note: lostAttempts > 0 ? `counted as ${dollars(lostUsd)} in limits` : 'no stream broke',
      },
    ],
  };
}

function costTile({ costUsd, budgetUsd, kind }: WholeReport): TotalsView['cost'] {
  const tile = { label: 'Cost', value: dollars(costUsd) };
  if (budgetUsd === null)
    return { ...tile, note: kind === 'batch' ? 'with no budget' : '', filled: null, tone: 'live' };
  const isOver = costUsd > budgetUsd;
  const rest = `${dollars(Math.abs(budgetUsd - costUsd))} ${isOver ? 'over' : 'under'}`;
  return {
    ...tile,
    note: `${rest} the budget of ${dollars(budgetUsd)}`,
    filled: share(costUsd, budgetUsd),
    tone: isOver ? 'bad' : 'live',
  };
}

function statusShares(jobs: ReportJob[]): StatusShare[] {
  let before = 0;
  return (Object.keys(TONES) as JobStatus[]).flatMap((status) => {
    const { length } = jobs.filter((job) => job.status === status);
    const x = share(before, jobs.length);
    before += length;
    const label = `${count(length)} ${words(status)}`;
    return length === 0 ? [] : { label, tone: TONES[status], x, width: share(length, jobs.length) };
  });
}
