/** Where a deep run's questions come from: the plan, and each look for gaps. */
import { type BranchAbout, branchesOf, LEAST_DEEP_USD } from '../../core/job/deep.js';
import type { PinnedJob } from '../../core/job/job.js';
import type { ListStop } from '../../core/job/list.js';
import type { Note } from '../../core/job/notes.js';
import { briefOf } from '../../core/job/house-rules.js';
import { questionOf } from '../../core/job/question.js';
import type { DeepSettings } from '../../core/job/research.js';
import { leftForBranches } from '../../core/job/totals.js';
import type { PlanReviewRecord } from '../../core/log/records.js';
import type { RunState } from '../../core/log/run-state.js';
import { SeenUrls } from '../../evidence/seen-urls.js';
import { foundSoFar } from '../find/found.js';
import { LIST_GAPS_SYSTEM, LIST_PLAN_SYSTEM } from '../find/prompts.js';
import { promptForMore, reasonToStop } from '../find/search.js';
import {
  findingsOf,
  howItEnded,
  jsonJob,
  outputOf,
  type Side,
  type SideTask,
  type TaskContext,
} from '../task.js';
import { notesOf } from './notes.js';
import { GAPS_SYSTEM, gapsPrompt, PLAN_SYSTEM, planPrompt, QUESTIONS_SCHEMA } from './prompts.js';
import { attachmentsOf, endingOf, isUsable, hasUsedItsShare, mayRetry } from './side-runs.js';

/**
 * `usual` is the cost of a branch with a few searches, which decides the size of the plan. No branch starts with less
 * than `least`.
 */
const BRANCH_MICROS = { usual: 400_000, least: 100_000 };

/** The limits on the questions of a plan, or of a look for gaps. */
interface Asking {
  most: number;
  /** The branches that it was told of. Its questions keep only the URLs that the task or these have seen. */
  basis?: string[];
}

/** A side run that asks for questions, and those that it gave. */
interface Asked extends Side<Asking> {
  questions: string[];
}

export interface Questions {
  questions: BranchAbout[];
  /** Those that no branch or money was left for. */
  dropped?: string[];
  notes: Note[];
  /** Why the search for a list needs no more rounds, if it needs none. */
  stopped?: ListStop;
}

export const plan: SideTask<Asking, Questions & { id?: string }> = {
  name: 'plan',
  budgetMicros: ({ run, terms }) => leftForBranches(run, terms).micros,
  isOpen: ({ run }) => mayRetry(run),

  async plan(context) {
    const { run, sides, terms } = context;
    const settings = settingsOf(run);
    const last = sides.at(-1);
    if (
      !settings ||
      terms.limits.maxCostUsd < LEAST_DEEP_USD ||
      (last && reviewOf(run, last)?.approved !== false)
    )
      return [];
    const rejected = (await askedBy(context)).map((side) => ({
      questions: side.questions,
      reason: reviewOf(run, side)?.reason ?? '',
    }));
    const attachments = attachmentsOf(run.job).map(
      (block) => ('title' in block && block.title) || block.type,
    );
    const { asked, most } = roomFor(context, settings);
    const prompt = planPrompt(questionOf(run.job), { most: Math.max(1, asked), attachments, rejected });
    return [
      {
        name: 'plan',
        label: 'Plan the research',
        about: { most: Math.max(1, most), basis: [] },
        job: questionsJob(run, isList(run) ? LIST_PLAN_SYSTEM : PLAN_SYSTEM, prompt),
      },
    ];
  },

  async conclude(context) {
    const { run } = context;
    const settings = settingsOf(run);
    const last = (await askedBy(context)).at(-1);
    if (!settings) return { findings: { questions: [], notes: [] }, isWhole: true };
    const review = last && reviewOf(run, last);
    if (!last || review?.approved === false || last.run.result?.outcome.status !== 'completed')
      return {
        findings: { questions: [], notes: [] },
        isWhole: false,
        ending: endingOf(review ? undefined : last?.run),
      };

    // A task that needs no splitting is its own one question.
    const found = keptOf(last, 0, new Set());
    const findings = {
      ...found,
      id: last.id,
      questions: found.questions.length > 0 ? found.questions : [{ question: run.job.title, round: 0 }],
    };
    const waits = settings.reviewPlan && !review;
    return { findings, isWhole: !waits, ending: waits ? { status: 'needs_approval' } : undefined };
  },
};

export const gaps: SideTask<Asking, Questions> = {
  name: 'gaps',
  budgetMicros: ({ run, terms }) => leftForBranches(run, terms).micros,
  isOpen: (side, { run }) => !isBeingWritten(run) && mayRetry(side.run),

  async plan(context) {
    const { run, sidesOf } = context;
    const settings = settingsOf(run);
    if (!settings || !isLookDue(run, await askedBy(context), settings) || isBeingWritten(run)) return [];
    const branches = await sidesOf<BranchAbout>('branches');
    const { asked, most } = roomFor(context, settings);
    const basis = branches.filter(isUsable).map(({ id }) => id);
    if (most === 0 || basis.length === 0) return [];
    const wanted = Math.max(1, asked);
    const job = isList(run) ? await lookForItems(context, wanted) : lookForGaps(run, branches, wanted);
    return job ? [{ name: 'gaps', label: 'Look for gaps', about: { most, basis }, job }] : [];
  },

  async conclude(context) {
    const { run } = context;
    const sides = await askedBy(context);
    const settings = settingsOf(run);
    const findings = foundBy(run, sides);
    const last = sides.at(-1)?.run;
    if (last && outputOf(last) === undefined)
      findings.notes.push({ kind: 'gap_search_failed', why: howItEnded(last) });
    else if (settings && isLookDue(run, sides, settings) && roomFor(context, settings).most === 0)
      findings.notes.push({ kind: 'gap_search_unfunded' });
    const hasMore = hasUnasked(run, findings);
    const stopped = isList(run) && !hasMore ? await listStopAfter(context, sides) : undefined;
    return { findings: stopped ? { ...findings, stopped } : findings, isWhole: true, hasMore };
  },
};

function lookForGaps(run: RunState, branches: Side<BranchAbout>[], most: number): PinnedJob {
  const notes = branches.filter(isUsable).map(({ about, run: branch }) => notesOf(about.question, branch));
  const unanswered = branches.filter((branch) => !isUsable(branch)).map(({ about }) => about.question);
  const cutShort = branches.filter(hasUsedItsShare).map(({ about }) => about.question);
  return questionsJob(
    run,
    GAPS_SYSTEM,
    gapsPrompt(questionOf(run.job), { notes, cutShort, unanswered }, most),
  );
}

async function lookForItems(context: TaskContext<Asking>, most: number): Promise<PinnedJob | undefined> {
  const { run } = context;
  const found = await foundSoFar(context);
  if (reasonToStop(run, found)) return undefined;
  return questionsJob(run, LIST_GAPS_SYSTEM, promptForMore(run, found, most));
}

/** Undefined if the last look failed, or another is due. */
async function listStopAfter(context: TaskContext<Asking>, looks: Asked[]): Promise<ListStop | undefined> {
  const { run } = context;
  const reason = reasonToStop(run, await foundSoFar(context));
  if (reason || looks.some((look) => outputOf(look.run) === undefined)) return reason;
  if (!hasFoundMore(run, looks)) return 'no_new_items';
  return looks.length >= (settingsOf(run)?.rounds ?? 0) ? 'rounds' : undefined;
}

/** All questions so far, in the order planned. */
export function plannedQuestions(run: RunState): BranchAbout[] {
  return [plan, gaps].flatMap((task) => findingsOf<Questions>(task, run)?.questions ?? []);
}

export function droppedQuestions(run: RunState): string[] {
  const dropped = new Set([plan, gaps].flatMap((task) => findingsOf<Questions>(task, run)?.dropped ?? []));
  for (const { question } of plannedQuestions(run)) dropped.delete(question);
  return [...dropped];
}

function isLookDue(run: RunState, looks: Asked[], { rounds }: DeepSettings): boolean {
  return looks.length < rounds && hasFoundMore(run, looks) && !hasUnasked(run, foundBy(run, looks));
}

/** The last look, if there has been one, gave a new question. */
function hasFoundMore(run: RunState, looks: Asked[]): boolean {
  return looks.length === 0 || foundBy(run, looks).questions.some(({ round }) => round === looks.length);
}

function foundBy(run: RunState, looks: Asked[]): Questions {
  const asked = new Set(findingsOf(plan, run)?.questions.map(({ question }) => question));
  const rounds = looks.map((look, index) => keptOf(look, index + 1, asked));
  return {
    questions: rounds.flatMap(({ questions }) => questions),
    dropped: rounds.flatMap(({ dropped = [] }) => dropped),
    notes: rounds.flatMap(({ notes }) => notes),
  };
}

function hasUnasked(run: RunState, { questions }: Questions): boolean {
  const asked = new Set(branchesOf(run, 'running').map(({ question }) => question));
  return questions.some(({ question }) => !asked.has(question));
}

/** The side run's questions that are new, as far as there is room for them. They are added to `asked`. */
function keptOf(side: Asked, round: number, asked: Set<string>): Questions {
  const fresh = side.questions.filter((question) => !asked.has(question));
  const kept = fresh.slice(0, side.about.most);
  for (const question of kept) asked.add(question);
  return {
    questions: kept.map((question) => ({ question, round })),
    dropped: fresh.slice(kept.length),
    notes: fresh.slice(kept.length).map((question) => ({ kind: 'question_dropped', question })),
  };
}

async function askedBy({ run, sides, sidesOf }: TaskContext<Asking>): Promise<Asked[]> {
  const branches = sides.some(({ about }) => about.basis?.length) ? await sidesOf('branches') : [];
  return sides.map((side) => {
    const { basis } = side.about;
    const told = branches.filter(({ id }) => basis?.includes(id)).map((branch) => branch.run);
    const seen = basis && new SeenUrls(run, told);
    const { questions = [] } = (outputOf(side.run) ?? {}) as { questions?: string[] };
    const clean = questions.map((question) => (seen?.withoutUnseen(question) ?? question).trim());
    return { ...side, questions: [...new Set(clean.filter(Boolean))] };
  });
}

/** How many questions to ask for, and how many to take if more come. */
function roomFor(
  { run, terms }: TaskContext<Asking>,
  { branches }: DeepSettings,
): { asked: number; most: number } {
  const { micros } = leftForBranches(run, terms);
  const fitting = (each: number): number => Math.min(branches, Math.floor(micros / each));
  return { asked: fitting(BRANCH_MICROS.usual), most: fitting(BRANCH_MICROS.least) };
}

function questionsJob({ job }: RunState, rules: string, prompt: string): PinnedJob {
  return jsonJob({
    model: job.params.model,
    system: `${rules}\n\n${briefOf(job)}`.trimEnd(),
    prompt,
    outputSchema: QUESTIONS_SCHEMA,
  });
}

function reviewOf({ planReviews }: RunState, { id }: Side<Asking>): PlanReviewRecord | undefined {
  return planReviews.find((review) => review.plan === id);
}

/** Once a report has been begun, `resume` buys only missing branches and the writing. */
function isBeingWritten({ sideRuns }: RunState): boolean {
  return sideRuns.of({ task: 'write' }).length > 0;
}

function settingsOf({ job: { research } }: RunState): DeepSettings | undefined {
  return research.kind === 'deep' || research.kind === 'list' ? research : undefined;
}

function isList({ job }: RunState): boolean {
  return job.research.kind === 'list';
}
