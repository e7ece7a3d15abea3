/** All that is known of one job: a panel of a batch's page, or the body of a run's. */
import type { Change } from '../../core/job/changes.js';
import type { Column } from '../../core/job/columns.js';
import type { RunDetails, RunResult, SideRunDetails } from '../../core/job/result.js';
import type { Group } from '../../core/mapping.js';
import { dollars, duration, isBlank, plural, visibleJson } from '../../core/text.js';
import { sumUsd, totalTokens } from '../../core/usage.js';
import { planIn } from '../branches.js';
import { CHANGE_WORDS } from '../changes.js';
import { webUrl } from '../links.js';
import { answerIsOutput } from '../markdown/answer.js';
import { moneyColumn } from '../money.js';
import { cellsShownFor, completedResultOf, type ReportJob } from '../report-job.js';
import { pendingIn, supportOf, uncitedOf } from '../support.js';
import { commandsFor, lastAnswerLine, whyUnfinished } from '../trouble.js';
import { capitalised, inWords } from '../words.js';
import { answerHtml } from './answer.js';
import { type Cells, cellView } from './cells.js';
import { differenceView } from './changes.js';
import { CHANGE_TONES, compact, TONES } from './format.js';
import { listView } from './list.js';
import { render } from './templates.js';
import { timelineOf } from './timeline.js';

interface JobOptions {
  /** Its page has the question as its title already. */
  hidesQuestion?: boolean;
  /** Those of its batch. */
  columns?: Column[];
  /** The cells of its earlier answers, newest first. */
  earlierRows?: Cells[];
}

export function anchorOf(position: number): string {
  return `job-${position}`;
}

export function cellAnchorOf(anchor: string, index: number): string {
  return `${anchor}-cell-${index + 1}`;
}

export function cellsOf(job: ReportJob): Cells {
  return new Map(Object.entries(cellsShownFor(job) ?? {}));
}

export function jobHtml(job: ReportJob, position: number, options: JobOptions = {}): string {
  const { hidesQuestion, columns = [], earlierRows = [] } = options;
  const { details, status } = job;
  const result = details?.result;
  const shown = completedResultOf(job);
  const anchor = anchorOf(position);
  const list = listView(result);
  return render('job', {
    anchor,
    question: !hidesQuestion && (details?.prompt ?? job.title),
    parent: details && parentOf(details),
    facts: factsOf(job).filter(Boolean),
    url: webUrl(details?.url),
    notice: status !== 'completed' && {
      text: [noticeFor(job), lastAnswerLine(job)].filter(Boolean).join(' '),
      commands: commandsFor(job),
      tone: TONES[status],
    },
    warnings: result?.warnings ?? [],
    plan: planIn(pendingIn(result)),
    change: status === 'completed' && job.comparison && changeView(job.comparison),
    cells: [...cellsOf(job)].map(([name, cell], index) => ({
      id: cellAnchorOf(anchor, index),
      ...cellView(
        columns.find((column) => column.name === name) ?? { name, description: '' },
        cell,
        earlierRows,
      ),
    })),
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
    steps: details?.branches ? stepsOf(details) : [],
    files: result?.files.map(({ name, bytes }) => `${name} (${compact(bytes)} bytes)`) ?? [],
    failedLookups: details?.failedLookups ?? [],
    timeline: details ? timelineOf(details) : [],
  });
}

/** The run or batch that a follow-up asked. */
function parentOf({ parent, task, url }: RunDetails): object | undefined {
  if (parent === undefined || task !== undefined) return undefined;
  return { id: parent, url: webUrl(url?.replace(/[^/]*$/, encodeURIComponent(parent))) };
}

/** Where a deep run's money went: a line for each branch, and one for each other task in its turn. */
function stepsOf({ sideRuns, branches = [] }: RunDetails): object[] {
  const steps: Group<SideRunDetails>[] = [];
  for (const side of sideRuns) {
    const last = steps.at(-1);
    if (last?.[0].task === side.task && side.task !== 'branches') last.push(side);
    else steps.push([side]);
  }
  const costs = steps.map((sides) => sumUsd(sides.map(({ costUsd }) => costUsd)));
  const money = moneyColumn(costs);
  return steps.map((sides, index) => {
    const [{ id, task, label }] = sides;
    const { status } = sides.findLast((side) => side.status !== 'completed') ?? sides[0];
    return {
      title: sides.length > 1 ? `${capitalised(task)}, in ${sides.length} runs` : label,
      question: branches.find((branch) => branch.id === id)?.question,
      status: inWords(status),
      tone: TONES[status],
      cost: money(costs[index] ?? 0),
    };
  });
}

function changeView({ kind, summary, since, differences }: Change): object {
  const title = capitalised(CHANGE_WORDS[kind]) + (since ? ` (since ${since})` : '');
  return { title, summary, tone: CHANGE_TONES[kind], differences: differences.map(differenceView) };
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
