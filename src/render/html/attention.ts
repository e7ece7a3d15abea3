/** The section "Needs attention". */
import { type Attention, needsAttention, needsBatchCommand } from '../attention.js';
import { type JobSummary, nameOf } from '../digest.js';
import { passageUrl } from '../links.js';
import type { Report } from '../report.js';
import type { Dispute } from '../trouble.js';
import { inWords } from '../words.js';
import { count, labelBesideKey, TONES, VERDICT_TONES, withoutMarkup } from './format.js';

/** The section lists at most this many. The table's filters find the rest. */
const MOST_ENTRIES = 200;
const MOST_JOBS_IN_ENTRY = 100;

export type HrefOf = (job: JobSummary) => string | undefined;

export function attentionView({ nextCommand }: Report, jobs: JobSummary[], hrefOf: HrefOf): object {
  const groups = needsAttention(jobs);
  return {
    jobCount: groups.flat().length,
    unlisted: groups.slice(MOST_ENTRIES).flat().length,
    entries: groups.slice(0, MOST_ENTRIES).map((group) => entryView(group, nextCommand, hrefOf)),
    isLive: jobs.some(({ status }) => status === 'running'),
  };
}

export function disputeView(dispute: Dispute): object {
  const { verdict, text } = dispute;
  return {
    ...dispute,
    text: withoutMarkup(text),
    tone: VERDICT_TONES[verdict],
    href: passageUrl(dispute),
  };
}

function entryView(group: Attention, nextCommand: string | null, hrefOf: HrefOf): object {
  const [{ status, why, calls, disputes, commands }] = group;
  const [worst] = disputes;
  const badge = worst
    ? { text: worst.verdict, tone: VERDICT_TONES[worst.verdict] }
    : status === 'completed'
      ? { text: 'check answer', tone: 'warn' }
      : { text: inWords(status), tone: TONES[status] };
  const areAlike = group.every((job) => job.commands.join() === commands.join());
  return {
    badge,
    why,
    calls,
    // Otherwise each job is listed with its own.
    commands: nextCommand && needsBatchCommand(group) ? [nextCommand] : areAlike && commands,
    disputes: disputes.map(disputeView),
    size: count(group.length),
    unlisted: Math.max(0, group.length - MOST_JOBS_IN_ENTRY),
    jobs: group
      .slice(0, MOST_JOBS_IN_ENTRY)
      .map((job) => ({ ...job, label: labelBesideKey(job), name: nameOf(job), href: hrefOf(job) })),
  };
}
