import { type Config, variableIn } from '../config.js';
import { LonghaulError } from '../core/errors.js';
import { demandsOf, providerProblem } from '../core/job/provider-needs.js';
import { type Provider, providerIn, PROVIDERS } from '../core/conversation/providers.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { CONVERSATION, researchOf } from '../core/job/research.js';
import { serverToolsOf } from '../jobs/server-tools.js';
import { termsOfJob } from '../jobs/terms.js';
import type { Start } from './begin.js';

/**
 * For work that a command's own worker is to do: what its provider lacks is bad input, and is refused before anything
 * is stored. A standing worker's provider is known only to that worker, which checks again before each request.
 */
export function assertProviderServes({ env }: Config, start: Start): void {
  const provider: Provider = PROVIDERS[providerIn(variableIn(env))];
  const problem = provider.lacks.length > 0 && problemWith(provider, start);
  if (problem) throw new LonghaulError(problem);
}

function problemWith(provider: Provider, start: Start): string | undefined {
  if (start.kind === 'run') {
    const { state: run } = start.log;
    const demands = demandsOf(start.header?.job ?? run.job, start.terms);
    const isResearched = run.header !== undefined && hasAnswer(run);
    const tasksOnly = { request: {}, hasSchema: false, research: CONVERSATION.kind };
    return providerProblem(provider, { ...demands, ...(isResearched && tasksOnly) });
  }
  for (const entry of start.terms.tasksOnly ? [] : (start.manifest?.entries ?? [])) {
    const { job, key, reused } = entry;
    const problem = providerProblem(provider, {
      request: reused ? {} : { ...job.request, tools: serverToolsOf(job) },
      hasSchema: !reused && job.outputSchema !== undefined,
      research: researchOf(reused ? {} : job).kind,
      economy: start.terms.economy,
      tasks: termsOfJob(start.terms, entry).tasks,
    });
    if (problem) return `Job ${key}: ${problem}`;
  }
  return undefined;
}
