/** How far a job's research has come, with one set of rules for each kind of research. */
import { decide } from '../conversation/decide.js';
import { limitAhead } from '../conversation/loop-state.js';
import type { RunTerms } from '../log/executions.js';
import type { RunState } from '../log/run-state.js';
import type { TaskName } from '../log/side-runs.js';
import { branchesOf, deepReportOf } from './deep.js';
import type { Spend } from './limits.js';
import type { ResearchKind } from './research.js';
import type { LimitReason } from './result.js';
import { leftForBranches, leftOf, researchLimits } from './totals.js';

interface ResearchRules {
  /** When the answer became whole, if it has. */
  answeredAt(run: RunState): string | undefined;
  /** The limit that forbids more research, if one does. */
  limitAhead(run: RunState, terms: RunTerms): LimitReason | undefined;
  /** Whether the run has found something since its start, or since its last write-up. */
  hasNewFindings(run: RunState): boolean;
  /** The task that makes the answer. It is concluded at every ending, so that a stopped run shows what it has. */
  lastTask?: TaskName;
  /** Its tasks also run on an answer that is not whole. So their input can grow after they have run. */
  usesPartialAnswer?: true;
}

const IN_CONVERSATION: ResearchRules = {
  answeredAt: ({ conversation: { loop, segments }, job }) =>
    decide(loop, job.policy).ending?.status === 'completed' ? segments.at(-1)?.at : undefined,
  limitAhead: ({ conversation }, terms) => limitAhead(conversation.loop, researchLimits(terms)),
  hasNewFindings: ({ conversation: { loop } }) => loop.last !== undefined && !loop.wrappedUp,
};

const IN_BRANCHES: ResearchRules = {
  answeredAt: (run) => doneAt(run, 'write'),
  limitAhead: (run, terms) => limitUsedUp(leftForBranches(run, terms)),
  hasNewFindings(run) {
    const writer = run.sideRuns.all.find(({ id }) => id === deepReportOf(run)?.writer);
    const hasFindings = branchesOf(run, 'interrupted').some(
      ({ status }) => status === 'completed' || status === 'aborted',
    );
    return hasFindings && writer?.spend?.status !== 'completed';
  },
  lastTask: 'write',
};

const RULES: Record<ResearchKind, ResearchRules> = {
  conversation: IN_CONVERSATION,
  deep: IN_BRANCHES,
  reading: IN_BRANCHES,
  list: {
    ...IN_BRANCHES,
    answeredAt: (run) => doneAt(run, 'list'),
    // Every ending lists all that has been found, so nothing is left to write up.
    hasNewFindings: () => false,
    lastTask: 'list',
    usesPartialAnswer: true,
  },
};

function doneAt({ sideRuns }: RunState, task: TaskName): string | undefined {
  const result = sideRuns.resultOf({ task });
  return result?.isWhole ? result.at : undefined;
}

export function researchRulesOf({ job }: RunState): ResearchRules {
  return RULES[job.research.kind];
}

/** When the research ended, which is how old its answer is. Later tasks do not move it. */
export function answeredAt(run: RunState): string | undefined {
  return researchRulesOf(run).answeredAt(run);
}

/** Whether the research is done, although its tasks may not be. */
export function hasAnswer(run: RunState): boolean {
  return answeredAt(run) !== undefined;
}

/** The limit that forbids the job's next request, be it for its research or for a task. */
export function limitInTheWay(run: RunState, terms: RunTerms): LimitReason | undefined {
  // A Message Batch is already paid for, whatever the limits say.
  if (run.conversation.openMessageBatch) return undefined;
  return hasAnswer(run)
    ? limitUsedUp(leftOf(run, terms.limits))
    : researchRulesOf(run).limitAhead(run, terms);
}

function limitUsedUp({ micros, tokens }: Spend): LimitReason | undefined {
  if (micros === 0) return 'max_cost';
  return tokens === 0 ? 'max_total_tokens' : undefined;
}
