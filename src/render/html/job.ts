/** What an open job shows. */
import type { Change } from '../../core/job/changes.js';
import { type Cell, cellCaveat, cellText } from '../../core/job/columns.js';
import type { RunResult } from '../../core/job/result.js';
import { dollars, duration, excerpt, isBlank, plural, visibleJson } from '../../core/text.js';
import { totalTokens } from '../../core/usage.js';
import { planIn, roundsOf } from '../branches.js';
import { CHANGE_WORDS } from '../changes.js';
import { webUrl } from '../links.js';
import { answerIsOutput, supportOf, uncitedOf } from '../markdown.js';
import type { ReportJob } from '../report.js';
import { completedResultOf } from '../sheet/layout.js';
import { commandsFor, lastAnswerLine, whyUnfinished } from '../trouble.js';
import { answerHtml } from './answer.js';
import { differenceView, quoteView } from './changes.js';
import { CHANGE_TONES, compact, directionOf, TONES, VERDICT_TONES, words } from './format.js';
import { listView } from './list.js';
import { render } from './templates.js';
import { timelineOf } from './timeline.js';

export function anchorOf(position: number): string {
  return `job-${position}`;
}

export function jobHtml(job: ReportJob, position: number, { showsQuestion = true } = {}): string {
  const { details, status } = job;
  const result = details?.result;
  const shown = completedResultOf(job);
  const anchor = anchorOf(position);
  const question = details?.prompt ?? job.title;
  const list = listView(result);
  return render('job', {
    anchor,
    question: showsQuestion && { text: question, dir: directionOf(question) },
    facts: factsOf(job).filter(Boolean),
    url: webUrl(details?.url),
    notice: status !== 'completed' && {
      text: [noticeFor(job), lastAnswerLine(job)].filter(Boolean).join(' '),
      commands: commandsFor(job),
      tone: TONES[status],
    },
    rounds: roundsOf(details ?? {}).map(({ title, branches }) => ({
      title,
      branches: branches.map((each) => ({
        ...each,
        status: words(each.status),
        tone: TONES[each.status],
        cost: dollars(each.costUsd),
      })),
    })),
    plan: result?.status === 'needs_approval' && planIn(result.pending),
    change: status === 'completed' && job.comparison && changeView(job.comparison),
    cells: Object.entries(shown?.cells ?? {}).map(cellView),
    warnings: result?.warnings ?? [],
    list,
    answer:
      !list &&
      shown &&
      !answerIsOutput(shown) &&
      answerHtml(shown.markdown, shown, job.lastAnswer ? `${anchor}-last` : anchor),
    unfinished: !list &&
      result &&
      'partial' in result &&
      !isBlank(result.partialMarkdown) && {
        html: answerHtml(result.partialMarkdown, result, anchor),
        isWriteUp: result.writeUp,
      },
    uncited: result?.check ? uncitedOf(result) : [],
    data: dataOf(result ?? shown),
    files: result?.files.map(({ name, bytes }) => `${name} (${compact(bytes)} bytes)`) ?? [],
    failedLookups: details?.failedLookups ?? [],
    timeline: details ? timelineOf(details) : [],
  });
}

function changeView({ kind, summary, since, differences }: Change): object {
  const title =
    CHANGE_WORDS[kind].replace(/^./, (first) => first.toUpperCase()) + (since ? ` (since ${since})` : '');
  return { title, summary, tone: CHANGE_TONES[kind], differences: differences.map(differenceView) };
}

function cellView([column, cell]: [string, Cell]): object {
  return {
    column,
    text: cellText(cell),
    badge: cellCaveat(cell) ?? cell.verdict,
    tone: cell.verdict && !cell.doubt ? VERDICT_TONES[cell.verdict] : 'warn',
    evidence: cell.evidence.map((each) => quoteView({ ...each, quote: excerpt(each.quote, 600) })),
  };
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
  if (result?.status === 'needs_approval' && !planIn(result.pending))
    return { title: 'Calls that wait for approval', json: visibleJson(result.pending, 2) };
  return undefined;
}
