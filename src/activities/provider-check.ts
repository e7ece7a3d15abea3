import { ApplicationFailure } from '@temporalio/activity';
import { demandsOf, providerProblem } from '../core/job/provider-needs.js';
import type { RunState } from '../core/log/run-state.js';
import type { Dependencies } from './dependencies.js';

/** Fails the run, before a request is sent, if this worker's provider lacks what it will need. */
export async function assertProviderServes({ claude, store }: Dependencies, run: RunState): Promise<void> {
  if (claude.provider.lacks.length === 0) return;
  const parent = run.header?.parent;
  // A deep run sends no request of its own, and its plan is the first thing that it buys.
  const runs = parent?.task === 'plan' ? [(await store.run(parent.id).sync()).state, run] : [run];
  for (const { job, execution } of runs) {
    const problem = execution && providerProblem(claude.provider, demandsOf(job, execution));
    if (problem) throw ApplicationFailure.nonRetryable(problem, 'unsupported');
  }
}
