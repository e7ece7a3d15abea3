/** What an open job shows. */
import type { RunResult } from '../../core/result.js';
import { dollars, duration, isBlank, plural, visibleJson } from '../../core/text.js';
import { totalTokens } from '../../core/usage.js';
import { webUrl } from '../links.js';
import { answerIsOutput, supportOf } from '../markdown.js';
import type { ReportJob } from '../report.js';
import { commandsFor, whyUnfinished } from '../trouble.js';
import { answerHtml } from './answer.js';
import { compact, directionOf, TONES } from './format.js';
import { render } from './templates.js';
import { timelineOf } from './timeline.js';

export function anchorOf(position: number): string {
  return `job-${position}`;
}

export function jobHtml(job: ReportJob, position: number, { showsQuestion = true } = {}): string {
  const { details, status } = job;
  const result = details?.result;
  const anchor = anchorOf(position);
  const question = details?.prompt ?? job.title;
  return render('job', {
    anchor,
    question: showsQuestion && { text: question, dir: directionOf(question) },
    facts: factsOf(job).filter(Boolean),
    url: webUrl(details?.url),
    notice: status !== 'completed' && {
      text: noticeFor(job),
      commands: commandsFor(job),
      tone: TONES[status],
    },
    warnings: result?.warnings ?? [],
    answer:
      result?.status === 'completed' &&
      !answerIsOutput(result) &&
      answerHtml(result.markdown, result, anchor),
    unfinished: result &&
      'partial' in result &&
      !isBlank(result.partialMarkdown) && {
        html: answerHtml(result.partialMarkdown, result, anchor),
        isWriteUp: result.writeUp,
      },
    data: dataOf(result),
    files: result?.files.map(({ name, bytes }) => `${name} (${compact(bytes)} bytes)`) ?? [],
    failedLookups: details?.failedLookups ?? [],
    timeline: details ? timelineOf(details) : [],
  });
}

function factsOf({ id, reused, details }: ReportJob): (string | undefined)[] {
  if (!details) return [id];
  const { model, totals, result } = details;
  return [
    supportOf(result),
    id,
    model,
    plural(totals.continuations, 'continuation'),
    `${compact(totalTokens(totals.usage))} tokens`,
    duration(totals.elapsedMs),
    result?.check && `checked by ${result.check.model} for ${dollars(result.check.costUsd)}`,
    reused && 'reused: an earlier batch paid for it',
  ];
}

function noticeFor(job: ReportJob): string {
  const result = job.details?.result;
  if (result?.status === 'refused') return result.message;
  if (result?.status === 'failed') return result.error;
  return whyUnfinished(job) ?? 'Still running when this report was written.';
}

function dataOf(result: RunResult | null | undefined): { title: string; json: string } | undefined {
  if (result?.status === 'completed' && result.output !== undefined)
    return { title: 'Output', json: JSON.stringify(result.output, null, 2) };
  if (result?.status === 'needs_approval')
    return { title: 'Calls that wait for approval', json: visibleJson(result.pending, 2) };
  return undefined;
}
