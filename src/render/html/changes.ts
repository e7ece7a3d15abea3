/** The section "What changed". */
import type { Difference, Statement } from '../../core/job/changes.js';
import type { Evidence } from '../../core/job/claims.js';
import { changeCounts, changesLine, keyAndLabel, sinceLine } from '../changes.js';
import type { Digest, JobSummary } from '../digest.js';
import { passageUrl } from '../links.js';
import type { Report } from '../report.js';
import type { HrefOf } from './attention.js';
import { withoutMarkup } from './format.js';

/** A list names at most this many jobs. The table's filter and `changes.md` have them all. */
const MOST_NAMES = 200;

export function changesView(
  report: Report,
  { jobs, differences }: Digest,
  hrefOf: HrefOf,
): object | undefined {
  if (!report.compared) return undefined;
  const { left, since } = report.compared;
  const counts = changeCounts(report);
  const named = (job: JobSummary): object => ({ name: keyAndLabel(job), href: hrefOf(job) });
  const ofKind = (kind: string): JobSummary[] =>
    jobs.filter(({ change }) => change === kind).slice(0, MOST_NAMES);
  return {
    line: `${changesLine(report) ?? ''}. ${sinceLine(report)}`,
    count: counts.changed,
    isQuiet: counts.unchanged === jobs.length && left.length === 0,
    changed: jobs
      .filter(({ position }) => differences.has(position))
      .map((job) => ({
        ...named(job),
        summary: job.changeSummary,
        differences: differences.get(job.position)?.map(differenceView),
      })),
    unlisted: counts.changed - differences.size,
    lists: [
      { title: 'Could not tell', tone: 'warn', count: counts.unknown, jobs: ofKind('unknown').map(named) },
      { title: 'New', tone: 'idle', count: since === null ? 0 : counts.new, jobs: ofKind('new').map(named) },
      {
        title: 'Left the file',
        tone: 'idle',
        count: left.length,
        jobs: left.slice(0, MOST_NAMES).map((job) => ({ name: keyAndLabel(job) })),
      },
    ].filter(({ count }) => count > 0),
  };
}

export function differenceView({ column, before, after }: Difference): object {
  const sideOf = (when: string, { text, evidence }: Statement): object => ({
    title: column === undefined ? when : `${column} · ${when.toLowerCase()}`,
    text: column === undefined ? withoutMarkup(text) : text,
    evidence: evidence.map(quoteView),
  });
  return { sides: [sideOf('Before', before), sideOf('Now', after)] };
}

export function quoteView(evidence: Evidence): object {
  return { ...evidence, href: passageUrl(evidence) };
}
