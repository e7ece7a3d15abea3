import { type Config, variableIn } from '../config.js';
import { LonghaulError } from '../core/errors.js';
import { demandsOf, providerProblem } from '../core/job/provider-needs.js';
import { type Provider, providerIn, PROVIDERS } from '../core/conversation/providers.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { hasDefaultTools, serverToolsOf } from '../jobs/server-tools.js';
import { termsOfJob } from '../queries/job-terms.js';
import type { Start } from './begin.js';

/**
 * For work that a command's own worker is to do: what its provider lacks is bad input, and is refused before anything
 * is stored. A standing worker's provider is known only to that worker, which checks again before each request.
 */
export function assertProviderServes({ env }: Config, start: Start, workerHasTools: boolean): void {
  const provider: Provider = PROVIDERS[providerIn(variableIn(env))];
  const problem = provider.lacks.length > 0 && problemWith(provider, start, workerHasTools);
  if (problem) throw new LonghaulError(problem);
}

function problemWith(provider: Provider, start: Start, workerHasTools: boolean): string | undefined {
  // A job that names no tools gets all of the worker's.
  const hasOwnTools = (names: string[] | null | undefined): boolean => workerHasTools && names?.length !== 0;
  if (start.kind === 'run') {
    const { state: run } = start.log;
    const job = start.header?.job ?? run.job;
    const isFollowUp = (start.header ?? run.header)?.parent !== undefined;
    const demands = demandsOf(job, start.terms, isFollowUp || hasOwnTools(job.tools));
    const isResearched = run.header !== undefined && hasAnswer(run);
    return providerProblem(provider, isResearched ? { ...demands, request: {} } : demands);
  }
  for (const entry of start.terms.tasksOnly ? [] : (start.manifest?.entries ?? [])) {
    const { job, key, reused } = entry;
    const problem = providerProblem(provider, {
      request: reused ? {} : { ...job.request, tools: serverToolsOf(job) },
      hasDefaultTools: hasDefaultTools(job),
      hasOwnSources: Boolean(job.attachments?.length ?? job.messages) || hasOwnTools(job.tools),
      economy: start.terms.economy,
      tasks: termsOfJob(start.terms, entry).tasks,
    });
    if (problem) return `Job ${key}: ${problem}`;
  }
  return undefined;
}
