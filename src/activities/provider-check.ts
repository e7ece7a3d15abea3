import { ApplicationFailure } from '@temporalio/activity';
import { type Demands, demandsOf, providerProblem, toolsLeftOut } from '../core/job/provider-needs.js';
import type { ToolsLeftOut } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import type { Dependencies } from './dependencies.js';

/**
 * Fails the run, before a request is sent, if this worker's provider lacks what it will need. Returns the default
 * tools that it does without.
 */
export async function fitToProvider(deps: Dependencies, run: RunState): Promise<ToolsLeftOut | undefined> {
  const { provider } = deps.claude;
  // A conversation keeps the tools of its first response, wherever it goes on.
  const first = run.lineage[0]?.conversation.segments[0]?.sent;
  if (provider.lacks.length === 0) return first?.leftOut;

  const parent = run.header?.parent;
  // A deep run sends no request of its own, and its plan is the first thing that it buys.
  if (parent?.task === 'plan') servedDemands(deps, await deps.store.readRun(parent.id), true);
  const demands = servedDemands(deps, run, !first || first.leftOut !== undefined);
  if (first) return first.leftOut;
  const tools = demands ? toolsLeftOut(provider, demands) : [];
  return tools.length > 0 ? { provider: provider.title, tools } : undefined;
}

function servedDemands(
  { claude, toolbox }: Dependencies,
  { job, execution, continues }: RunState,
  mayLeaveOut: boolean,
): Demands | undefined {
  if (!execution) return undefined;
  const hasOwnTools = continues !== undefined || toolbox.freeze(job.tools).definitions.length > 0;
  const demands = demandsOf(job, execution, hasOwnTools);
  demands.hasDefaultTools &&= mayLeaveOut;
  const problem = providerProblem(claude.provider, demands);
  if (problem) throw ApplicationFailure.nonRetryable(problem, 'unsupported');
  return demands;
}
