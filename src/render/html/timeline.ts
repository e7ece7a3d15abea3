import type { AttemptDetails, RunDetails, SegmentDetails } from '../../core/job/result.js';
import { duration, excerpt } from '../../core/text.js';
import { moneyColumn } from '../money.js';
import { inWords } from '../words.js';
import { share, type Tone } from './format.js';

interface TimelineRow {
  label: string;
  notes: string[];
  tone: Tone;
  x: string;
  width: string;
  duration: string;
  cost: string;
}

interface Step {
  label: string;
  notes: string[];
  tone: Tone;
  start: number;
  end: number;
  costUsd: number;
  times: number;
}

const ATTEMPTS: Record<Exclude<AttemptDetails['outcome'], 'stored'>, { label: string; tone: Tone }> = {
  rejected: { label: 'Rejected attempt', tone: 'warn' },
  lost: { label: 'Lost attempt', tone: 'bad' },
  duplicate: { label: 'Duplicate attempt', tone: 'warn' },
  in_flight: { label: 'Attempt in flight', tone: 'idle' },
};

/** A run's segments and the attempts that gave none, in order of time. */
export function timelineOf({ segments, attempts }: RunDetails): TimelineRow[] {
  const steps = joinRepeats(
    [...attempts.flatMap(attemptStep), ...segments.map(segmentStep)].sort((a, b) => a.start - b.start),
  );
  const origin = steps[0]?.start ?? 0;
  const span = Math.max(...steps.map(({ end }) => end)) - origin;
  const money = moneyColumn(steps.map(({ costUsd }) => costUsd));
  return steps.map(({ label, notes, tone, start, end, costUsd, times }) => ({
    label: times > 1 ? `${label} × ${times}` : label,
    notes,
    tone,
    x: share(Math.min(start - origin, span * 0.99), span),
    width: share(Math.max(end - start, span * 0.01), span),
    duration: end > start ? duration(end - start) : '',
    cost: costUsd > 0 ? money(costUsd) : '',
  }));
}

function segmentStep(segment: SegmentDetails): Step {
  const start = Date.parse(segment.startedAt);
  const tools = segment.tools.map(({ name, outcome }) => `tool: ${name} (${inWords(outcome)})`);
  return {
    label: `${segment.number}. ${segment.stopReason}`,
    notes: [...segment.queries, ...tools].map((note) => excerpt(note, 160)),
    tone: 'live',
    start,
    end: start + segment.durationMs,
    costUsd: segment.costUsd,
    times: 1,
  };
}

function attemptStep({ outcome, startedAt, durationMs, error, costUsd }: AttemptDetails): Step[] {
  if (outcome === 'stored') return [];
  const start = Date.parse(startedAt);
  const notes = error ? [excerpt(error, 300)] : [];
  return [{ ...ATTEMPTS[outcome], notes, start, end: start + (durationMs ?? 0), costUsd, times: 1 }];
}

/** Joins consecutive steps that are alike, so that an hour of the same error is one row. */
function joinRepeats(steps: Step[]): Step[] {
  const joined: Step[] = [];
  for (const step of steps) {
    const last = joined.at(-1);
    if (last?.label === step.label && last.notes[0] === step.notes[0]) {
      Object.assign(last, { end: step.end, costUsd: last.costUsd + step.costUsd, times: last.times + 1 });
    } else {
      joined.push({ ...step });
    }
  }
  return joined;
}
