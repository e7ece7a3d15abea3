/** Helpers shared by deep reports and lists: notes on their branches, and how the run ends if a branch is missing. */
import type { CitedText } from '../../core/job/claims.js';
import type { BranchAbout } from '../../core/job/deep.js';
import type { DeepNote } from '../../core/job/notes.js';
import type { Ending, PendingCall } from '../../core/job/result.js';
import type { RunState } from '../../core/log/run-state.js';
import { escapeMarkdown, excerpt } from '../../core/text.js';
import { failedLookups } from '../../evidence/lookups.js';
import { findingsOf, howItEnded, type Side } from '../task.js';
import { droppedQuestions, plan } from './questions.js';
import { endingOf, hasFullContext, hasUsedItsShare } from './side-runs.js';

/** How a run ends when these side runs gave no result. Undefined if they were all refused, since a refusal is final. */
export function endingWithout(sides: { name: string; run: RunState }[]): Ending | undefined {
  const missing = sides.map(({ name, run }) => ({ name, ending: endingOf(run) }));
  for (const { name, ending } of missing) {
    if (ending.status === 'failed') return { ...ending, error: `${name} failed: ${ending.error}` };
    if (ending.status === 'truncated')
      return { status: 'failed', reason: ending.reason, error: `${name} was cut short (${ending.reason}).` };
  }
  return missing.find(({ ending }) => ending.status !== 'refused')?.ending;
}

export function branchName({ id, about }: Side<BranchAbout>, all: Side<BranchAbout>[]): string {
  return `Branch ${all.findIndex((each) => each.id === id) + 1} ("${excerpt(about.question, 80)}")`;
}

/** The questions that there is no research on, and why. */
export function notCoveredBy(run: RunState, missing: Side<BranchAbout>[]): string[] {
  return [
    ...missing.map(({ about, run: branch }) => `${about.question} (its research ${howItEnded(branch)})`),
    ...droppedQuestions(run).map((question) => `${question} (no branch or money was left for it)`),
  ];
}

export function listOf(heading: string, items: string[]): CitedText[] {
  const lines = items.map((item) => `- ${escapeMarkdown(excerpt(item, 600))}`);
  return items.length > 0 ? [{ text: `## ${heading}\n\n${lines.join('\n')}`, claims: [] }] : [];
}

export function* branchNotes(branches: Side<BranchAbout>[]): Generator<DeepNote> {
  for (const branch of branches) {
    const { question } = branch.about;
    const status = branch.run.result?.outcome.status;
    const failed = failedLookups(branch.run).map(({ errorCode }) => errorCode);
    if (failed.length > 0)
      yield {
        kind: 'branch_lookup_failed',
        question,
        count: failed.length,
        errorCodes: [...new Set(failed)],
      };
    if (status === 'refused') yield { kind: 'branch_refused', question };
    if (hasFullContext(branch)) yield { kind: 'branch_context_full', question };
    if (hasUsedItsShare(branch)) yield { kind: 'branch_used_its_share', question };
  }
}

export function pendingOf(run: RunState, branches: Side<BranchAbout>[]): PendingCall[] {
  const planned = run.sideRuns.resultOf({ task: 'plan' });
  const questions = findingsOf(plan, run)?.questions.map(({ question }) => question);
  if (planned && !planned.isWhole && questions?.length) return [{ name: 'plan', input: { questions } }];
  return branches.flatMap(({ run: branch }) =>
    branch.result?.outcome.status === 'needs_approval' ? branch.conversation.pendingCalls : [],
  );
}
