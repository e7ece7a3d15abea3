/** The report: one page that loads nothing, and can be read without its script. */
import { dollars } from '../../core/text.js';
import { attentionLink } from '../attention-link.js';
import { Digest, lostLine } from '../digest.js';
import { webUrl } from '../links.js';
import { claimsIn } from '../markdown.js';
import { estimated } from '../money.js';
import { describeNote } from '../notes.js';
import type { Report, ReportJob } from '../report.js';
import { Spool } from '../spool.js';
import { disputesOf } from '../trouble.js';
import type { UserFolder } from '../user-folder.js';
import { AnswerPages } from './answer-pages.js';
import { attentionView, disputeView, type HrefOf } from './attention.js';
import { changesView } from './changes.js';
import { jobCharts, segmentCharts } from './charts.js';
import { count, directionOf, moment, words } from './format.js';
import { anchorOf, jobHtml } from './job.js';
import { JobsTable } from './jobs-table.js';
import { ASSETS, render } from './templates.js';
import { totalsView } from './totals.js';

/** Where the template leaves room for the rows. Text from outside is escaped, so it cannot hold this. */
const ROWS = '<!-- rows -->';

/** Reads each job once, and keeps none of their text. */
export async function writePage(
  report: Report,
  folder: UserFolder,
  name: string,
  jobs = report.readJobs(),
): Promise<Digest> {
  const digest = new Digest(report);
  await (report.kind === 'run' ? writeRunPage : writeBatchPage)(report, jobs, digest, folder, name);
  return digest;
}

async function writeRunPage(
  report: Report,
  jobs: AsyncIterable<ReportJob>,
  digest: Digest,
  folder: UserFolder,
  name: string,
): Promise<void> {
  for await (const job of jobs) {
    digest.add(job);
    const question = job.details?.prompt ?? job.title;
    const html = render('run', {
      ...commonView(report, digest),
      title: job.title,
      dir: directionOf(job.title),
      body: jobHtml(job, 1, { showsQuestion: question.trim() !== job.title }),
      disputes: disputesOf(claimsIn(job.details?.result)).map(disputeView),
      charts: segmentCharts(job.details?.segments ?? []),
    });
    await folder.write(name, html);
  }
}

/** The top of the page depends on every job, so the rows wait in a file of their own. */
async function writeBatchPage(
  report: Report,
  jobs: AsyncIterable<ReportJob>,
  digest: Digest,
  folder: UserFolder,
  name: string,
): Promise<void> {
  const table = new JobsTable(report);
  const pages = new AnswerPages(folder, name, report.title);
  const hrefs: (string | undefined)[] = [];
  const hrefOf: HrefOf = ({ position }) => hrefs[position - 1];
  const rows = new Spool(folder.path);
  try {
    for await (const job of jobs) {
      const { position } = digest.add(job);
      const body = job.status === 'not_started' ? '' : jobHtml(job, position);
      const page = body ? await pages.place(body) : undefined;
      const href = page === undefined ? undefined : `${page}#${anchorOf(position)}`;
      hrefs.push(href);
      await rows.append(table.row(job, page === '' ? { body } : { href }));
    }
    await pages.finish();
    const headline = headlineOf(report);
    const [top = '', bottom = ''] = render('batch', {
      ...commonView(report, digest),
      headline,
      warnings: report.notes.map(describeNote),
      title: `${headline} · ${report.title}`,
      changes: changesView(report, digest, hrefOf),
      attention: attentionView(digest.jobs, hrefOf),
      attentionLink: await attentionLink(report, digest),
      table: { ...table.head(digest), rows: ROWS, hasFurtherPages: pages.areUsed },
      charts: jobCharts(digest.jobs, hrefOf),
    }).split(ROWS);
    await folder.stream(name, async (append) => {
      await append(top);
      for await (const part of rows.read()) await append(part);
      await append(bottom);
    });
  } finally {
    await rows.remove();
  }
}

function commonView(report: Report, digest: Digest): object {
  const facts = [
    estimated(`${dollars(report.costUsd)} spent`, digest.isCostEstimated),
    lostLine(report.lost),
    words(report.status),
    `started ${moment(report.startedAt)}`,
  ];
  return {
    ...ASSETS,
    report,
    facts: facts.filter(Boolean),
    support: digest.support,
    jobCount: count(report.jobs.length),
    generated: moment(report.generatedAt),
    url: webUrl(report.url),
    totals: totalsView(report, digest),
  };
}

function headlineOf({ jobs }: Report): string {
  const completed = jobs.filter(({ status }) => status === 'completed').length;
  if (jobs.length === 1) {
    if (jobs[0]?.status === 'running') return 'The job is still running';
    return completed > 0 ? 'The job completed' : 'The job did not complete';
  }
  if (completed === jobs.length) return `All ${count(completed)} jobs completed`;
  return `${count(completed)} of ${count(jobs.length)} jobs completed`;
}
