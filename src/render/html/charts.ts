/** The report's charts of cost, continuations and tokens, as data for `chart.eta`. */
import type { SegmentDetails } from '../../core/job/result.js';
import { dollars } from '../../core/text.js';
import { promptTokens } from '../../core/usage.js';
import { medianOf, wasBought } from '../attention.js';
import { type JobSummary, nameOf } from '../digest.js';
import { moneyColumn } from '../money.js';
import type { HrefOf } from './attention.js';
import { compact, count, share, type Tone, TONES } from './format.js';

/** Up to this many jobs each get a bar. More become a histogram, with bars for the highest few. */
const MOST_BARS = 16;
const HIGHEST_BARS = 5;
const MOST_BINS = 20;

interface Chart {
  title: string;
  note: string;
  plot: Plot | null;
  bars: { label: string; href: string | undefined; value: string; width: string; tone: Tone }[];
}

interface Plot {
  peak: string;
  columns: { x: string; y: string; width: string; height: string; tip: string }[];
  ticks: { x: string; label: string; anchor: 'start' | 'middle' | 'end' }[];
}

interface Measure<T> {
  title: string;
  of: (subject: T) => number;
  format: (value: number) => string;
}

type JobMeasure = Measure<JobSummary> & { smallestStep: number };

const SEGMENT_MEASURES: Measure<SegmentDetails>[] = [
  { title: 'Cost per segment', of: (segment) => segment.costUsd, format: dollars },
  { title: 'Tokens read per segment', of: (segment) => promptTokens(segment.usage), format: compact },
];

export function jobCharts(jobs: JobSummary[], hrefOf: HrefOf): Chart[] {
  const started = jobs.filter(({ status, reused }) => status !== 'not_started' && !reused);
  const money = moneyColumn(started.map(({ costUsd }) => costUsd));
  const measures: JobMeasure[] = [
    { title: 'Cost per job', of: (job) => job.costUsd, format: money, smallestStep: 0.01 },
    { title: 'Continuations per job', of: (job) => job.continuations, format: count, smallestStep: 1 },
  ];
  return measures
    .filter(({ of }) => started.length > 1 && started.some((job) => of(job) > 0))
    .map((measure) => jobChart(started, measure, hrefOf));
}

export function segmentCharts(segments: SegmentDetails[]): Chart[] {
  return segments.length > 1 ? SEGMENT_MEASURES.map((measure) => segmentChart(segments, measure)) : [];
}

function jobChart(jobs: JobSummary[], measure: JobMeasure, hrefOf: HrefOf): Chart {
  const ranked = jobs.toSorted((a, b) => measure.of(b) - measure.of(a));
  const values = ranked.map(measure.of);
  const median = medianOf(jobs.filter(wasBought).map(measure.of));
  const isCrowded = jobs.length > MOST_BARS;
  const listed = isCrowded ? ranked.slice(0, HIGHEST_BARS).filter((job) => measure.of(job) > median) : ranked;
  return {
    title: measure.title,
    note: `median ${measure.format(median)}`,
    plot: isCrowded ? histogram(values, measure) : null,
    bars: listed.map((job) => ({
      label: nameOf(job),
      href: hrefOf(job),
      value: measure.format(measure.of(job)),
      width: share(measure.of(job), values[0] ?? 0),
      tone: TONES[job.status],
    })),
  };
}

function histogram(descending: number[], { format, smallestStep }: JobMeasure): Plot {
  // The last bin takes all the highest jobs, so that one outlier does not push the rest into the first bin.
  const usualTop = descending[Math.ceil(descending.length / 50)] ?? 0;
  const step = roundStep(Math.max(usualTop / MOST_BINS, smallestStep));
  const binOf = (value: number): number => Math.floor(value / step + 1e-9);
  const last = Math.max(binOf(usualTop) + 1, 5);
  const labelOf = (bin: number): string => `${format(bin * step)}${bin === last ? '+' : ''}`;
  const bins = Array.from({ length: last + 1 }, (_, bin) => {
    const { length } = descending.filter((value) => Math.min(binOf(value), last) === bin);
    return { value: length, label: labelOf(bin), tip: `From ${format(bin * step)}: ${jobCount(length)}` };
  });
  return plotOf(bins, jobCount);
}

function segmentChart(segments: SegmentDetails[], { title, of, format }: Measure<SegmentDetails>): Chart {
  const columns = segments.map((segment) => ({
    value: of(segment),
    label: String(segment.number),
    tip: `Segment ${segment.number}: ${format(of(segment))}`,
  }));
  return {
    title,
    note: `median ${format(medianOf(segments.map(of)))}`,
    plot: plotOf(columns, format),
    bars: [],
  };
}

function plotOf(
  items: { value: number; label: string; tip: string }[],
  format: (value: number) => string,
): Plot {
  const peak = Math.max(...items.map(({ value }) => value));
  const slots = Math.max(items.length, 6);
  const columns = items.map(({ value, tip }, index) => {
    // One job among thousands must still show.
    const height = value > 0 ? Math.max(value, peak / 50) : 0;
    return {
      x: share(index + 0.08, slots),
      width: share(0.84, slots),
      y: share(peak - height, peak),
      height: share(height, peak),
      tip,
    };
  });
  const last = items.length - 1;
  const every = items.length <= 6 ? 1 : Math.ceil(last / 4);
  const ticks = items.flatMap(({ label }, index): Plot['ticks'] => {
    if (slots > 12 && index === 0) return [{ x: '0%', label, anchor: 'start' }];
    if (slots > 12 && index === last) return [{ x: '100%', label, anchor: 'end' }];
    const isLabelled = index === last || (index % every === 0 && last - index >= every * 0.7);
    return isLabelled ? [{ x: share(index + 0.5, slots), label, anchor: 'middle' }] : [];
  });
  return { peak: format(peak), columns, ticks };
}

/** The next of 1, 2, 5, 10, 20… at any scale. */
function roundStep(least: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(least));
  return magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= least) ?? 10);
}

function jobCount(jobs: number): string {
  return `${count(jobs)} ${jobs === 1 ? 'job' : 'jobs'}`;
}
