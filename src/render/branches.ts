/** A deep run's plan and branches, for `show` and the report. */
import type { Branch, PendingCall, RunDetails } from '../core/job/result.js';

interface Round {
  title: string;
  branches: Branch[];
}

export function roundsOf({ branches = [] }: Pick<RunDetails, 'branches'>): Round[] {
  return [...new Set(branches.map(({ round }) => round))].map((number) => ({
    title: number === 0 ? 'Plan' : `Gaps, round ${number}`,
    branches: branches.filter(({ round }) => round === number),
  }));
}

/** The questions of a plan that waits for review. A user's tool may be called `plan` too, with other input. */
export function planIn(pending: PendingCall[]): string[] | undefined {
  const [{ name, input } = { name: '', input: null }, ...others] = pending;
  const { questions, ...rest } = (input ?? {}) as { questions?: unknown };
  const isPlan =
    name === 'plan' && others.length + Object.keys(rest).length === 0 && Array.isArray(questions);
  return isPlan && questions.every((question) => typeof question === 'string') ? questions : undefined;
}
