/** The interface of a task, and helpers for writing one. The pool starts, pays for and retries its side runs. */
import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import type { Note } from '../core/job/notes.js';
import type { CompletedResult, RunResult } from '../core/job/result.js';
import type { RunTerms } from '../core/log/executions.js';
import type { FrozenJob, JsonSchema, PinnedJob } from '../core/job/job.js';
import { nextStepOfRun } from '../core/job/next-step.js';
import type { RunState } from '../core/log/run-state.js';
import type { TaskName, WantedTask } from '../core/log/side-runs.js';
import type { Round } from '../core/pool/protocol.js';
import { excerpt, parseJsonAnswer } from '../core/text.js';
import type { Judgement } from '../evidence/verdicts.js';

/** A side run that a task has planned. */
export interface Side<About> {
  id: string;
  about: About;
  /** Its log, as it is now. It has no execution if it has not started. */
  run: RunState;
  /** The pool has been given it in the parent's current execution. It gets no second try in that execution. */
  wasTried: boolean;
}

export interface TaskContext<About> {
  run: RunState;
  terms: RunTerms;
  /** This task's side runs so far, in the order planned. */
  sides: Side<About>[];
  /** Those of another task of the run. */
  sidesOf: <Other>(task: TaskName) => Promise<Side<Other>[]>;
  /** Reads any other run. */
  load: (id: string) => Promise<RunState>;
  /** Today, as YYYY-MM-DD. */
  date: string;
}

export interface Draft<About> {
  /** Part of its id, such as `check`. */
  name: string;
  /** Shown in the Temporal UI, so it holds no text of the user's or the web's. */
  label: string;
  about: About;
  /** A frozen job is used unchanged. Any other job that names no model gets the worker's cheap model. */
  job: PinnedJob | FrozenJob;
}

export interface Conclusion<Findings> extends Pick<Round, 'ending' | 'hasMore'> {
  /** They are stored in the parent's log, so later releases must be able to read them. */
  findings: Findings;
  /** Nothing is missing that another try could get. */
  isWhole: boolean;
}

/** How one batch sees a run that several may share. Without `columns`, it sees all that the run was ever asked for. */
export interface RowView extends Pick<RunTerms, 'columns' | 'corrections'> {
  /** The cells as they were before any repair. */
  beforeRepair?: true;
  /** The row's earlier answer, whose cells stand in for those that are not filled yet. */
  last?: RunState;
}

/** What a task adds to a run's result. */
export interface ResultAdditions {
  /** In the order of `claimsOf(run)`. A claim without one keeps `verdict: null`. */
  verdicts?: readonly (Judgement | null | undefined)[];
  notes?: readonly Note[];
  check?: RunResult['check'];
  cells?: CompletedResult['cells'];
}

export interface SideTask<About, Findings> {
  name: TaskName;
  /** For a task that follows the answer: whether this job wants it, on these terms. */
  wantedBy?(job: PinnedJob | FrozenJob, terms: Omit<RunTerms, 'tasks'>): Omit<WantedTask, 'task'> | undefined;
  /** Whether a run that has its answer needs no more of it, on these terms. @default if its last result is whole */
  isDone?(run: RunState, terms: RunTerms): boolean;
  /** What it adds to the result of a run. */
  additions?(run: RunState, view: RowView): ResultAdditions;
  /** The side runs to add now. It is asked again after each round, until it adds none. */
  plan(context: TaskContext<About>): Promise<Draft<About>[]> | Draft<About>[];
  /** Makes the task's findings from its side runs, whether or not they all finished. */
  conclude(context: TaskContext<About>): Promise<Conclusion<Findings>> | Conclusion<Findings>;
  /** Whether a side run is still wanted. @default if another execution could get further */
  isOpen?(side: Side<About>, context: TaskContext<About>): boolean;
  /** What its side runs may spend now. @default what the job's limits leave */
  budgetMicros?(context: TaskContext<About>): number;
  /** Each side run gets an even share of what is left when it starts. */
  sharesEvenly?: true;
  /** It is asked to plan even while a side run is open, because what has happened since may have made that one useless. */
  replans?: true;
}

export function findingsOf<Findings>(
  { name }: Pick<SideTask<never, Findings>, 'name' | 'conclude'>,
  run: RunState,
): Findings | undefined {
  return run.sideRuns.resultOf({ task: name })?.findings as Findings | undefined;
}

/** A job that sees only its prompt, has no tools, and answers in JSON. */
export function jsonJob(job: {
  model?: string;
  system: string;
  prompt: string;
  outputSchema: JsonSchema;
}): PinnedJob {
  return { ...job, serverTools: [], tools: [], maxTokens: 16_000, effort: 'medium', cache: 'none' };
}

/** The schema of an answer that is one list, under this name. */
export function listSchema(name: string, items: JsonSchema): JsonSchema {
  return { type: 'object', properties: { [name]: { type: 'array', items } }, required: [name] };
}

/** The JSON of a side run that has completed. The loop has held it to its schema. */
export function outputOf({ result, conversation }: RunState): unknown {
  return result?.outcome.status === 'completed' ? parseJsonAnswer(conversation.lastText) : undefined;
}

/** Turns the claim numbers that a model gave, which count from 1, into positions. It drops any that it was not shown. */
export function claimPositions(numbers: number[], shown: number): number[] {
  return [...new Set(numbers)].flatMap((number) => (number >= 1 && number <= shown ? number - 1 : []));
}

/** Turns citations on for a document. A job with an output schema attaches its documents without them. */
export function withCitations(block: BetaContentBlockParam): BetaContentBlockParam {
  return block.type === 'document' ? { ...block, citations: { enabled: true } } : block;
}

/** Whether another execution of a side run could get further, given money and time. */
export function canGoOn(run: RunState): boolean {
  return nextStepOfRun(run, run.result?.outcome.status ?? 'interrupted')?.action === 'resume';
}

/** How a side run without a result ended. It completes a sentence such as "The check …". */
export function howItEnded({ result }: RunState): string {
  const outcome = result?.outcome;
  switch (outcome?.status) {
    case 'refused':
      return 'was refused by the model';
    case 'failed':
      return `failed: ${excerpt(outcome.error, 200).replace(/\.$/, '')}`;
    case 'truncated':
      return `gave no usable answer (${outcome.reason})`;
    case 'aborted':
      return outcome.reason === 'max_cost' ? 'ran out of money' : `reached a limit (${outcome.reason})`;
    case undefined:
      return 'did not run before the job ran out of money, tokens or time, or was stopped';
    default:
      return 'was stopped';
  }
}

/** Text inside a tag of a prompt. Nothing in it can open or close one. */
export function tagged(name: string, text: string, attributes: Record<string, string | number> = {}): string {
  const pairs = Object.entries(attributes).map(
    ([key, value]) => ` ${key}=${JSON.stringify(inert(String(value)))}`,
  );
  return `<${name}${pairs.join('')}>\n${inert(text)}\n</${name}>`;
}

/** Breaks anything that looks like a tag with a zero-width space. Quote matching ignores that character. */
function inert(text: string): string {
  return text.toWellFormed().replace(/<(?=\/?[a-z])/gi, '<\u200b');
}
