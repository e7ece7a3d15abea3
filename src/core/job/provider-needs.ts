/** Whether a provider has all that a job and its side runs will need, so that nothing is bought in vain. */
import type { RunTerms } from '../log/executions.js';
import type { WantedTask } from '../log/side-runs.js';
import type { FrozenJob, RequestParams } from './job.js';
import type { Feature, Provider } from '../conversation/providers.js';
import type { ResearchKind } from './research.js';

/** What a job asks for, whether it has been frozen yet or not. */
export interface Demands {
  request: Partial<Pick<RequestParams, 'tools' | 'mcp_servers' | 'fallbacks' | 'output_config'>>;
  hasSchema: boolean;
  research: ResearchKind;
  economy: boolean;
  /** What is to be done once it has its answer. */
  tasks: WantedTask[];
}

const WITHOUT_TOOL = 'leave it out of "serverTools" in a job file';

const WORDS: Record<Feature, { name: string; advice: string }> = {
  web_search: { name: 'web search', advice: WITHOUT_TOOL },
  web_fetch: { name: 'web fetch', advice: WITHOUT_TOOL },
  filtering: { name: 'filtering of web results', advice: 'leave "filtering" out' },
  code_execution: { name: 'code execution', advice: WITHOUT_TOOL },
  mcp_connector: { name: 'MCP connector', advice: 'connect to the server from the worker, with --mcp' },
  message_batches: { name: 'Message Batches', advice: 'run without --economy' },
  structured_outputs: { name: 'structured outputs', advice: 'leave the output schema out' },
  fallbacks: { name: 'server-side fallbacks', advice: 'leave "request.fallbacks" out' },
};

export function demandsOf(job: FrozenJob, terms: RunTerms): Demands {
  return {
    request: job.params,
    hasSchema: job.outputSchema !== null,
    research: job.research.kind,
    economy: terms.economy,
    tasks: terms.tasks,
  };
}

/** All that is missing and what to do about it, or undefined if the job can run there. */
export function providerProblem({ title, lacks }: Provider, demands: Demands): string | undefined {
  if (lacks.length === 0) return undefined;
  const namesByAdvice = new Map<string, Set<string>>();
  for (const [feature, advice = WORDS[feature].advice] of needsOf(demands)) {
    if (lacks.includes(feature))
      namesByAdvice.set(advice, (namesByAdvice.get(advice) ?? new Set<string>()).add(WORDS[feature].name));
  }
  const problems = [...namesByAdvice].map(
    ([advice, names]) =>
      `no ${[...names].join(' or ')} (${names.size > 1 ? advice.replace(' it ', ' them ') : advice})`,
  );
  return problems.length > 0 ? `${title} has ${problems.join(', and ')}.` : undefined;
}

function* needsOf({ request, hasSchema, research, economy, tasks }: Demands): Generator<[Feature, string?]> {
  const tools = request.tools ?? [];
  const has = (name: string): boolean => tools.some(({ type }) => type?.startsWith(`${name}_`));
  for (const name of ['web_search', 'web_fetch', 'code_execution'] as const) if (has(name)) yield [name];
  if (tools.some(filtersResults)) yield ['filtering'];
  if (request.mcp_servers?.length) yield ['mcp_connector'];
  if (request.fallbacks) yield ['fallbacks'];
  if (economy) yield ['message_batches'];
  if (hasSchema || request.output_config?.format) yield ['structured_outputs'];
  if (research === 'deep') yield ['structured_outputs', 'run without --deep'];
  // Every task gets its result as JSON.
  for (const { task, option = task } of tasks) yield ['structured_outputs', `run without ${option}`];
  // A search result's text is encrypted, so without fetching the pages every claim would end as unchecked.
  if (tasks.some(({ task }) => task === 'check') && has('web_search'))
    yield ['web_fetch', '--check needs it to read the pages that a search found'];
}

/** The web tools from 2026 on run from code, unless they are limited to direct calls. */
function filtersResults(tool: NonNullable<RequestParams['tools']>[number]): boolean {
  if (!/^web_(search|fetch)_(?!2025)/.test(tool.type ?? '')) return false;
  const callers = 'allowed_callers' in tool ? tool.allowed_callers : undefined;
  return callers?.some((caller) => caller !== 'direct') ?? true;
}
