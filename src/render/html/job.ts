import type { FailedLookup, RunDetails, RunResult } from '../../core/result.js';
import { dollars, duration, isBlank, plural, visibleJson } from '../../core/text.js';
import { totalTokens } from '../../core/usage.js';
import { commandFor, whyUnfinished } from '../attention.js';
import { compact, type Tone, TONES, webUrl, words } from './format.js';
import { renderMarkdown } from './markdown.js';
import type { ReportJob } from '../report.js';
import { timelineOf, type TimelineRow } from './timeline.js';

export interface JobRow {
  key: string;
  title: string;
  status: string;
  tone: Tone;
  cost: string;
}

export interface JobBody {
  facts: string[];
  url: string | undefined;
  /** Why there is no answer, and what to type. */
  notice: { text: string; command: string } | null;
  warnings: string[];
  answerHtml: string | null;
  unfinishedHtml: string | null;
  data: { title: string; json: string } | null;
  files: string[];
  failedLookups: FailedLookup[];
  timeline: TimelineRow[];
}

export function jobRow({ key, title, status, costUsd }: ReportJob): JobRow {
  const cost = status === 'not_started' ? '' : dollars(costUsd);
  return { key, title, status: words(status), tone: TONES[status], cost };
}

export function jobBody(job: ReportJob, details: RunDetails): JobBody {
  const { result, totals } = details;
  const partial = result && 'partialMarkdown' in result ? result.partialMarkdown : '';
  return {
    facts: [
      job.id,
      details.model,
      plural(totals.continuations, 'continuation'),
      `${compact(totalTokens(totals.usage))} tokens`,
      duration(totals.elapsedMs),
    ],
    url: webUrl(details.url),
    notice: job.status === 'completed' ? null : { text: noticeFor(job), command: commandFor(job) },
    warnings: result?.warnings ?? [],
    answerHtml: result?.status === 'completed' ? renderMarkdown(result.markdown) : null,
    unfinishedHtml: isBlank(partial) ? null : renderMarkdown(partial),
    data: dataOf(result),
    files: result?.files.map(({ name, bytes }) => `${name} (${compact(bytes)} bytes)`) ?? [],
    failedLookups: details.failedLookups,
    timeline: timelineOf(details),
  };
}

function noticeFor(job: ReportJob): string {
  const result = job.details?.result;
  if (result?.status === 'refused') return result.message;
  if (result?.status === 'failed') return result.error;
  return whyUnfinished(job) ?? 'Still running when this report was written.';
}

function dataOf(result: RunResult | null): JobBody['data'] {
  if (result?.status === 'completed' && result.output !== undefined)
    return { title: 'Output', json: JSON.stringify(result.output, null, 2) };
  if (result?.status === 'needs_approval')
    return { title: 'Calls that wait for approval', json: visibleJson(result.pending, 2) };
  return null;
}
