/** The report: one page that loads nothing, and can be read without its script. */
import { dollars } from '../../core/text.js';
import { attentionLink } from '../attention.js';
import { digested, type DigestedReport, type JobSummary, nameOf } from '../digest.js';
import { FILES } from '../folder/file-names.js';
import { webUrl } from '../links.js';
import { estimated, lostLine } from '../money.js';
import { describeNote } from '../notes.js';
import type { Report } from '../report.js';
import type { ReportJob } from '../report-job.js';
import { Spool } from '../folder/spool.js';
import { disputedIn, disputesOf } from '../trouble.js';
import type { UserFolder } from '../folder/user-folder.js';
import { inWords } from '../words.js';
import { AnswerPages } from './answer-pages.js';
import { attentionView, disputeView, type HrefOf } from './attention.js';
import { changesView } from './changes.js';
import { jobCharts, segmentCharts } from './charts.js';
import { count, moment } from './format.js';
import { anchorOf, jobHtml } from './job.js';
import { Table } from './table.js';
import { ASSETS, render } from './templates.js';
import { totalsView } from './totals.js';

/** Marks where the rows and their panels go in the page. Text from outside is escaped, so it cannot contain this. */
const GAP = '<!-- gap -->';

type Visit = (job: ReportJob) => Promise<void>;

/** Reads each job once, shows it to `visit` too, and keeps none of their text. */
export function writePage(report: Report, folder: UserFolder, visit?: Visit): Promise<DigestedReport> {
  return (report.kind === 'run' ? writeRunPage : writeBatchPage)(report, folder, visit);
}

async function writeRunPage(report: Report, folder: UserFolder, visit?: Visit): Promise<DigestedReport> {
  let view = {};
  const read = await digested(report, async (job) => {
    await visit?.(job);
    const question = job.details?.prompt ?? job.title;
    view = {
      title: job.title,
      body: jobHtml(job, 1, { hidesQuestion: question.trim() === job.title }),
      disputes: disputesOf(disputedIn(job.details?.result)).map(disputeView),
      charts: segmentCharts(job.details?.segments ?? []),
    };
  });
  await folder.write(FILES.page, render('run', { ...commonView(read), ...view }));
  return read;
}

/** The top of the page depends on every job, so the rows and their panels wait in files of their own. */
async function writeBatchPage(report: Report, folder: UserFolder, visit?: Visit): Promise<DigestedReport> {
  const table = new Table(report);
  const columns = [...(report.layout?.columns.values() ?? [])];
  const pages = new AnswerPages(folder, report.title);
  const hrefs: (string | undefined)[] = [];
  const hrefOf: HrefOf = ({ position }) => hrefs[position - 1];
  const [rows, panels] = [new Spool(folder.path), new Spool(folder.path)];

  /** Returns the address of the job's panel. */
  async function addPanel(job: ReportJob, summary: JobSummary): Promise<string> {
    const earlierRows = pages.areUsed ? [] : await job.readEarlier?.();
    const panel = { name: nameOf(summary), body: jobHtml(job, summary.position, { columns, earlierRows }) };
    const page = await pages.place(panel);
    if (page === '') await panels.append(render('panel', panel));
    return `${page}#${anchorOf(summary.position)}`;
  }

  try {
    const read = await digested(report, async (job, summary) => {
      await visit?.(job);
      const isBlank = job.status === 'not_started' && !job.lastAnswer && !job.cells;
      const href = isBlank ? undefined : await addPanel(job, summary);
      hrefs.push(href);
      await rows.append(table.row(job, href));
    });
    await pages.finish();
    const parts = render('batch', {
      ...(await batchView(read, hrefOf)),
      table: { ...table.head(read.digest), rows: GAP, panels: GAP, hasFurtherPages: pages.areUsed },
    }).split(GAP);
    await folder.stream(FILES.page, async (append) => {
      for (const [index, part] of parts.entries()) {
        await append(part);
        for await (const text of [rows, panels][index]?.read() ?? []) await append(text);
      }
    });
    return read;
  } finally {
    await rows.remove();
    await panels.remove();
  }
}

async function batchView(report: DigestedReport, hrefOf: HrefOf): Promise<object> {
  const { digest } = report;
  const headline = headlineOf(report);
  return {
    ...commonView(report),
    headline,
    warnings: report.notes.map(describeNote),
    title: `${headline} · ${report.title}`,
    changes: changesView(report, digest, hrefOf),
    attention: attentionView(report, digest.jobs, hrefOf),
    attentionLink: await attentionLink(report, digest),
    charts: jobCharts(digest.jobs, hrefOf),
  };
}

function commonView(report: DigestedReport): object {
  const { digest } = report;
  const facts = [
    estimated(`${dollars(report.costUsd)} spent`, digest.isCostEstimated),
    lostLine(report.lost),
    inWords(report.status),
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
