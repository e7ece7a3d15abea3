/** Whether a provider has all that a job and its side runs will need, so that nothing is bought in vain. */
import type { RunTerms } from '../log/executions.js';
import type { WantedTask } from '../log/side-runs.js';
import type { FrozenJob, RequestParams } from './job.js';
import { type Feature, type Provider, runsFromCode } from '../conversation/providers.js';

/** What a job asks for, whether it has been frozen yet or not. */
export interface Demands {
  request: Partial<Pick<RequestParams, 'tools' | 'mcp_servers' | 'fallbacks'>>;
  hasDefaultTools: boolean;
  /** The job has attachments, or may use the worker's own tools. */
  hasOwnSources: boolean;
  economy: boolean;
  /** The tasks that follow the job's answer. */
  tasks: WantedTask[];
}

const WEB_TOOLS = ['web_search', 'web_fetch'] as const;
const WITHOUT_TOOL = 'name only other tools under "serverTools" in a job file';
const WITHOUT_WEB =
  'give the job attachments or tools of your own to work from; for an answer from memory, set "serverTools: []" in a job file';

const WORDS: Record<Feature, { name: string; advice: string }> = {
  web_search: { name: 'web search', advice: WITHOUT_TOOL },
  web_fetch: { name: 'web fetch', advice: WITHOUT_TOOL },
  filtering: { name: 'filtering of web results', advice: 'leave "filtering" out' },
  code_execution: { name: 'code execution', advice: WITHOUT_TOOL },
  mcp_connector: { name: 'MCP connector', advice: 'connect to the server from the worker, with --mcp' },
  message_batches: { name: 'Message Batches', advice: 'run without --economy' },
  fallbacks: { name: 'server-side fallbacks', advice: 'leave "request.fallbacks" out' },
};

export function demandsOf(job: FrozenJob, terms: RunTerms, hasOwnTools: boolean): Demands {
  const hasAttachments = job.params.messages.some(
    ({ content }) => Array.isArray(content) && content.some(({ type }) => type !== 'text'),
  );
  return {
    request: job.params,
    hasDefaultTools: job.hasDefaultTools ?? false,
    hasOwnSources: hasOwnTools || hasAttachments,
    economy: terms.economy,
    tasks: terms.tasks,
  };
}

/** The default tools that a job does without. It keeps them if it would otherwise have nothing to look at. */
export function toolsLeftOut({ lacks }: Provider, { hasDefaultTools, hasOwnSources }: Demands): string[] {
  const canLook = hasOwnSources || !lacks.includes('web_search');
  return hasDefaultTools && canLook ? WEB_TOOLS.filter((name) => lacks.includes(name)) : [];
}

/** All that is missing and what to do about it, or undefined if the job can run there. */
export function providerProblem(provider: Provider, demands: Demands): string | undefined {
  const { title, lacks } = provider;
  if (lacks.length === 0) return undefined;
  const namesByAdvice = new Map<string, Set<string>>();
  for (const [feature, advice = WORDS[feature].advice] of needsOf(demands, toolsLeftOut(provider, demands))) {
    if (lacks.includes(feature))
      namesByAdvice.set(advice, (namesByAdvice.get(advice) ?? new Set<string>()).add(WORDS[feature].name));
  }
  const problems = [...namesByAdvice].map(([advice, names]) => `no ${[...names].join(' or ')} (${advice})`);
  return problems.length > 0 ? `${title} has ${problems.join(', and ')}.` : undefined;
}

function* needsOf(
  { request, hasDefaultTools, economy, tasks }: Demands,
  leftOut: string[],
): Generator<[Feature, string?]> {
  const tools = (request.tools ?? []).filter((tool) => !('name' in tool && leftOut.includes(tool.name)));
  const has = (name: string): boolean => tools.some(({ type }) => type?.startsWith(`${name}_`));
  for (const name of WEB_TOOLS) if (has(name)) yield [name, hasDefaultTools ? WITHOUT_WEB : undefined];
  if (has('code_execution')) yield ['code_execution'];
  if (tools.some(runsFromCode)) yield ['filtering'];
  if (request.mcp_servers?.length) yield ['mcp_connector'];
  if (request.fallbacks) yield ['fallbacks'];
  if (economy) yield ['message_batches'];
  // A search result's text is encrypted, so without fetching the pages every claim would end as unchecked.
  if (tasks.some(({ task }) => task === 'check') && has('web_search'))
    yield ['web_fetch', '--check needs it to read the pages that a search found'];
}

const DIRECT_ONLY = ['speed', 'fallbacks'] as const;

/** Why these parameters cannot be sent as a Message Batch, if they cannot. */
export function economyProblem(params: Partial<RequestParams> = {}): string | undefined {
  const name = DIRECT_ONLY.find((key) => params[key] !== undefined && params[key] !== null);
  return name && `Economy runs use Message Batches, which do not take "request.${name}".`;
}
