import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Eta } from 'eta';
import { type Attention, needsAttention } from '../attention.js';
import type { ReportJob, WholeReport } from '../report.js';
import { chartsOf } from './charts.js';
import { count, moment, webUrl, words } from './format.js';
import { jobBody, jobRow } from './job.js';
import { totalsView } from './totals.js';

/** Ten thousand answers would make a page that no phone opens. The other jobs get one line each. */
const MOST_FULL_JOBS = 1000;

const templates = new Eta({ views: fileURLToPath(new URL('templates', import.meta.url)), cache: true });

/** One HTML page that needs no script and loads nothing. */
export function renderReport(report: WholeReport): string {
  const { jobs } = report;
  const attention = needsAttention(jobs, report.nextCommand);
  const anchors = anchorsOfFullJobs(jobs, attention);
  // A browser hashes the style sheet after turning CRLF into LF.
  const css = readFileSync(new URL('page.css', import.meta.url), 'utf8').replaceAll('\r\n', '\n');
  return templates.render('page', {
    css,
    cssHash: createHash('sha256').update(css).digest('base64'),
    report,
    status: words(report.status),
    headline: headlineOf(report),
    started: moment(report.startedAt),
    generated: moment(report.generatedAt),
    url: webUrl(report.url),
    attention: attention.map(({ job, why, command }) => ({
      ...jobRow(job),
      ...(job.status === 'completed' && { status: 'check answer', tone: 'warn' }),
      why,
      command,
      anchor: anchors.get(job),
    })),
    isLive: jobs.some(({ status }) => status === 'running'),
    totals: totalsView(report),
    charts: chartsOf(jobs, anchors),
    jobCount: count(jobs.length),
    fullJobCount: jobs.some((job) => job.details && !anchors.has(job)) ? count(anchors.size) : null,
    jobs: jobs.map((job) => ({
      ...jobRow(job),
      id: job.details && job.id,
      anchor: anchors.get(job),
      body: job.details && anchors.has(job) ? jobBody(job, job.details) : null,
    })),
  });
}

function anchorsOfFullJobs(jobs: ReportJob[], attention: Attention[]): Map<ReportJob, string> {
  const byNeed = new Set([...attention.map(({ job }) => job), ...jobs].filter(({ details }) => details));
  const full = new Set([...byNeed].slice(0, MOST_FULL_JOBS));
  return new Map(jobs.flatMap((job, index) => (full.has(job) ? [[job, `job-${index + 1}`]] : [])));
}

function headlineOf({ jobs }: WholeReport): string {
  const completed = jobs.filter(({ status }) => status === 'completed').length;
  if (jobs.length === 1) {
    if (jobs[0]?.status === 'running') return 'The job is still running';
    return completed > 0 ? 'The job completed' : 'The job did not complete';
  }
  if (completed === jobs.length) return `All ${count(completed)} jobs completed`;
  return `${count(completed)} of ${count(jobs.length)} jobs completed`;
}
