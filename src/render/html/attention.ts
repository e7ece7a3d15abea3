/** The section "Needs attention". */
import { type Attention, needsAttention } from '../attention.js';
import { type JobSummary, nameOf } from '../digest.js';
import { passageUrl } from '../links.js';
import type { Dispute } from '../trouble.js';
import { count, directionOf, labelBesideKey, TONES, VERDICT_TONES, withoutMarkup, words } from './format.js';

/** Past these, the table's filters are the better way to find a job. */
const MOST_ENTRIES = 200;
const MOST_JOBS_IN_ENTRY = 100;

export type HrefOf = (job: JobSummary) => string | undefined;

export function attentionView(jobs: JobSummary[], hrefOf: HrefOf): object {
  const groups = needsAttention(jobs);
  return {
    total: groups.length,
    entries: groups.slice(0, MOST_ENTRIES).map((group) => entryView(group, hrefOf)),
    isLive: jobs.some(({ status }) => status === 'running'),
  };
}

export function disputeView(dispute: Dispute): object {
  const { verdict, text, quote } = dispute;
  return {
    ...dispute,
    text: withoutMarkup(text),
    tone: VERDICT_TONES[verdict],
    href: passageUrl(dispute),
    textDir: directionOf(text),
    quoteDir: directionOf(quote),
  };
}

function entryView(group: Attention, hrefOf: HrefOf): object {
  const [{ status, why, calls, disputes }] = group;
  const [worst] = disputes;
  const badge = worst
    ? { text: worst.verdict, tone: VERDICT_TONES[worst.verdict] }
    : status === 'completed'
      ? { text: 'check answer', tone: 'warn' }
      : { text: words(status), tone: TONES[status] };
  return {
    ...{ badge, why, calls },
    disputes: disputes.map(disputeView),
    size: count(group.length),
    unlisted: Math.max(0, group.length - MOST_JOBS_IN_ENTRY),
    jobs: group
      .slice(0, MOST_JOBS_IN_ENTRY)
      .map((job) => ({ ...job, label: labelBesideKey(job), name: nameOf(job), href: hrefOf(job) })),
  };
}
