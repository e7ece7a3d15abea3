/** Follow-up questions: a new run that goes on from what a run or a batch has found. */
import { cellText } from '../core/job/columns.js';
import { branchesOf, deepReportOf } from '../core/job/deep.js';
import { LonghaulError } from '../core/errors.js';
import type { Note } from '../core/job/notes.js';
import type { Findings, Reading } from '../core/job/research.js';
import type { JobRecord } from '../core/log/executions.js';
import type { Job, PinnedJob } from '../core/job/job.js';
import { plainJobFrom } from '../core/job/question.js';
import type { RunState } from '../core/log/run-state.js';
import { excerpt, isBlank } from '../core/text.js';
import { plainText } from '../core/conversation/transcript.js';
import { failedLookups } from '../evidence/lookups.js';
import { describeNote } from '../render/notes.js';
import { inParts, notesOf } from '../tasks/deep/notes.js';
import { additionsOf } from '../tasks/index.js';
import { followUpPrompt } from '../tasks/follow-up.js';
import { writeUpOf } from '../evidence/shown-text.js';
import { dateOf, freezeJob, titleOf } from '../jobs/freeze.js';
import { fingerprintOf } from '../jobs/identity.js';
import { assertFitsEconomy } from '../jobs/refused-settings.js';
import { namingCellOf } from '../jobs/row-prompt.js';
import { checkJob } from '../jobs/schema.js';
import { termsOfJob, viewOfEntry } from '../queries/job-terms.js';
import { readJobs } from '../queries/batch-jobs.js';
import { load } from '../queries/reader.js';
import { type ResultData, resultOf } from '../queries/run-result.js';
import type { BatchLog, Log, RunLog, Store } from '../store/store.js';
import type { Context } from './context.js';
import { deliveriesFrom, queueToResumeOn, type ResumeOptions, type RunOptions, startRun } from './runs.js';

export interface AskOptions
  extends Omit<RunOptions, 'taskQueue'>, Pick<ResumeOptions, 'taskQueue'>, Pick<Job, 'limits' | 'check'> {}

export async function ask(context: Context, log: Log, input: string, options: AskOptions): Promise<RunLog> {
  const { economy = false, limits, check } = options;
  const { attachments, ...job } = checkJob({ prompt: input, limits, check }, 'The question');
  const { prompt: question = '' } = job;
  const { id, execution, result } = (await log.sync()).state;
  if (!result) {
    const state =
      (await context.liveStatus(log)) === 'running'
        ? 'is still running. Wait for it to end'
        : 'is interrupted. Continue it with longhaul resume';
    throw new LonghaulError(`${id} ${state}, or stop it first: longhaul cancel ${id}`);
  }
  const header = await (log.kind === 'run'
    ? aboutRun(context.store, log, question)
    : aboutBatch(context, log, question));
  if (economy) assertFitsEconomy(header.job.params);
  const terms = { ...termsOfJob({ economy }, { job }), ...deliveriesFrom(options) };
  return startRun(context, { header, terms }, { ...options, taskQueue: queueToResumeOn(execution, options) });
}

/**
 * A deep run has no conversation of its own. The follow-up continues that of its writer, which holds the report and its
 * evidence.
 */
async function aboutRun(store: Store, log: RunLog, question: string): Promise<JobRecord> {
  const { id, job, result } = log.state;
  if (result?.outcome.status === 'refused')
    throw new LonghaulError(`${id} was refused, and a refusal is never asked again.`);
  const conversationOf = deepReportOf(log.state)?.writer;
  const gaps = gapsBehind(log.state);
  if (job.research.kind !== 'conversation' && conversationOf === undefined) {
    const notes = notesOf(job.title, log.state);
    if (isBlank(notes.text))
      throw new LonghaulError(`${id} has found nothing yet to ask about. See: longhaul show ${id}`);
    const settings = { model: job.params.model, preview: job.preview, tag: job.tag };
    return reading(id, question, { parts: inParts([notes]), notCovered: [] }, settings, gaps);
  }

  const { state: asked, length: records } =
    conversationOf === undefined ? log : await load(store.run(conversationOf));
  const text = followUpPrompt(question, dateOf(new Date()), plainText(writeUpOf(asked) ?? []));
  const frozen = plainJobFrom(asked.job, [{ type: 'text', text }]);
  // The tools stay exactly as the conversation has had them, even if that is none.
  const tools = asked.conversation.tools || asked.conversation.carried.length > 0 ? [] : frozen.tools;
  const written = { prompt: question, asks: asked.id, segments: asked.conversation.segments.length };
  return {
    type: 'job',
    fingerprint: fingerprintOf([written]),
    job: { ...frozen, tools, notes: gaps, title: titleOf({ prompt: question }) },
    parent: { id, conversationOf, records },
  };
}

/** Notes on the gaps in a run's research. An answer that is based on the run has the same gaps. */
function gapsBehind(run: RunState): Note[] {
  if (run.header?.parent) return run.job.notes ?? [];
  const missing =
    deepReportOf(run)?.notCovered ??
    branchesOf(run, 'interrupted').flatMap(({ status, question }) =>
      status === 'completed' ? [] : question,
    );
  return missing.length > 0 ? [{ kind: 'questions_not_covered', questions: missing }] : [];
}

async function aboutBatch(context: Context, log: BatchLog, question: string): Promise<JobRecord> {
  const notes: Findings[] = [];
  const notCovered: string[] = [];
  const withGaps: string[] = [];
  const settings: Pick<Job, 'model' | 'preview' | 'tag'> = { tag: log.state.plan.tag };
  for await (const { entry, row, run, summary } of readJobs(context, log, { whole: true })) {
    const subject = withKey(row.key, Object.values(entry.vars ?? {}));
    const namingCell = namingCellOf(entry);
    const name = namingCell === undefined ? subject : withKey(row.key, [namingCell]);
    if (entry.job.preview === false) settings.preview = false;
    // The summary is `completed` even if a later task on the answer, such as a check, has not ended.
    if (!run || summary?.outcome.status !== 'completed') {
      notCovered.push(
        `${entry.vars ? name : `${name} · ${titleOf(entry.job)}`} (${row.status.replace('_', ' ')})`,
      );
      continue;
    }
    if (failedLookups(run).length > 0) withGaps.push(name);
    settings.model ??= run.job.params.model;
    const result = resultOf(run, summary.outcome, additionsOf(run, viewOfEntry(entry)));
    notes.push(answerAsNotes(`${subject}: ${run.job.title}`, run, result));
  }
  if (notes.length === 0) throw new LonghaulError(`No job of ${log.state.id} has an answer to ask about.`);
  const gaps: Note[] = [];
  if (notCovered.length > 0) gaps.push({ kind: 'jobs_without_answer', jobs: notCovered });
  if (withGaps.length > 0) gaps.push({ kind: 'jobs_with_failed_lookups', jobs: withGaps });
  return reading(log.state.id, question, { parts: inParts(notes), notCovered }, settings, gaps);
}

function withKey(key: string, values: string[]): string {
  return [key, ...values.filter((value) => value !== key).map((value) => excerpt(value, 80))].join(' · ');
}

/** A job's answer with its quotes, its cells and its warnings. */
function answerAsNotes(subject: string, run: RunState, result: ResultData): Findings {
  const notes = notesOf(subject, run);
  const cells = Object.entries(('cells' in result && result.cells) || {}).map(
    ([name, cell]) => `${name}: ${cellText(cell)}`,
  );
  return {
    ...notes,
    text: [notes.text, ...cells, ...result.notes.map((note) => `Warning: ${describeNote(note)}`)].join('\n'),
  };
}

async function reading(
  parent: string,
  prompt: string,
  material: Reading,
  settings: Pick<Job, 'model' | 'preview' | 'tag'>,
  notes: Note[],
): Promise<JobRecord> {
  const job: PinnedJob = { ...settings, prompt, serverTools: [], tools: [] };
  const frozen = await freezeJob(job, {
    date: dateOf(new Date()),
    economy: false,
    readAttachment: () => undefined,
  });
  const written = { prompt, asks: parent, material };
  return {
    type: 'job',
    fingerprint: fingerprintOf([written]),
    job: { ...frozen, research: { kind: 'reading', ...material }, notes },
    parent: { id: parent },
  };
}
