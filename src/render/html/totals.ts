import type { JobStatus } from '../../core/job/batch-result.js';
import { hasNote } from '../../core/job/notes.js';
import { dollars, plural } from '../../core/text.js';
import { cacheHitRate, promptTokens, totalTokens } from '../../core/usage.js';
import type { Digest } from '../digest.js';
import { countedUsd } from '../money.js';
import type { Report } from '../report.js';
import { inWords } from '../words.js';
import { compact, count, share, type Tone, TONES } from './format.js';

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

interface TotalsView {
  cost: { label: string; value: string; notes: string[]; filled: string | null; tone: Tone };
  continuations: string;
  statuses: StatusShare[];
  tiles: Tile[];
}

export function totalsView(report: Report, digest: Digest): TotalsView {
  const { lost } = report;
  const { usage, cacheSavedUsd: savedUsd } = digest;
  return {
    cost: costTile(report, digest),
    continuations: count(digest.jobs.reduce((total, job) => total + job.continuations, 0)),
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
        note: `${count(usage.webFetchRequests)} fetched, ${count(digest.failedLookups)} failed`,
      },
      {
        label: 'Cache hit rate',
        value: `${Math.round(cacheHitRate(usage) * 100)}%`,
        note: savedUsd < 0 ? `cost ${dollars(-savedUsd)} extra` : `saved ${dollars(savedUsd)}`,
      },
      {
        label: 'Lost attempts',
        value: count(lost.attempts),
        note: lost.attempts > 0 ? `estimated at ${dollars(lost.estimatedCostUsd)}` : 'no stream broke',
      },
    ],
  };
}

function costTile(report: Report, { check, isCostEstimated }: Digest): TotalsView['cost'] {
  const { costUsd, budgetUsd, lost, jobs } = report;
  const spentUsd = countedUsd(report);
  const reused = jobs.filter((job) => job.reused).length;
  const notes = [
    isCostEstimated && 'A model has no known price, so it is counted at the highest rates',
    lost.attempts > 0 && `An estimated ${dollars(spentUsd)} with lost attempts`,
    budgetNote(report, spentUsd, isCostEstimated || lost.attempts > 0),
    check.models.size > 0 &&
      `${dollars(check.costUsd)} of the cost was for checks, by ${[...check.models].join(', ')}`,
    reused > 0 && `Without ${plural(reused, 'reused job')}, which an earlier batch paid for`,
  ];
  return {
    label: isCostEstimated ? 'Cost (estimated)' : 'Cost',
    value: dollars(costUsd),
    notes: notes.flatMap((note) => note || []),
    filled: budgetUsd === null ? null : share(spentUsd, budgetUsd),
    tone: spentUsd > (budgetUsd ?? Infinity) ? 'bad' : 'live',
  };
}

function budgetNote({ kind, budgetUsd, notes }: Report, spentUsd: number, isEstimate: boolean): string {
  if (budgetUsd === null) return kind === 'batch' ? 'With no budget' : '';
  const gap = `${isEstimate ? 'An estimated ' : ''}${dollars(Math.abs(budgetUsd - spentUsd))}`;
  if (spentUsd > budgetUsd) return `${gap} over the budget of ${dollars(budgetUsd)}`;
  const ranOut = hasNote(notes, 'budget_ran_out');
  return `${gap} left of the budget of ${dollars(budgetUsd)}${ranOut ? ', too little to go on' : ''}`;
}

function statusShares(jobs: Report['jobs']): StatusShare[] {
  let before = 0;
  return (Object.keys(TONES) as JobStatus[]).flatMap((status) => {
    const { length } = jobs.filter((job) => job.status === status);
    const x = share(before, jobs.length);
    before += length;
    const label = `${count(length)} ${inWords(status)}`;
    return length === 0 ? [] : { label, tone: TONES[status], x, width: share(length, jobs.length) };
  });
}
