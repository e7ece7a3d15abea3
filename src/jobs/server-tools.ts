/** The API's own tools: what a job's names stand for, and what is wrong with a tool object. */
import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta';
import { runsFromCode } from '../core/conversation/providers.js';
import type { PinnedJob, ServerToolName } from '../core/job/job.js';
import type { SettingsNote, ToolDefault } from '../core/job/notes.js';
import { DOMAIN_HINT, isDomain } from './domains.js';
import { DEFAULT_MODEL, traitsOf } from './models.js';

type Settings = Pick<
  PinnedJob,
  'fetchesFresh' | 'model' | 'serverTools' | 'domains' | 'blockDomains' | 'filtering' | 'request'
>;

/** A tool object, of which only `type` has been checked. */
interface ToolObject {
  type: string;
  name?: unknown;
  mcp_server_name?: unknown;
  allowed_callers?: unknown;
  allowed_domains?: unknown;
  blocked_domains?: unknown;
  max_content_tokens?: unknown;
  citations?: { enabled?: unknown } | null;
}

const NAMES: ServerToolName[] = ['web_search', 'web_fetch', 'code_execution'];
const DOMAIN_LISTS = ['allowed_domains', 'blocked_domains'] as const;

export function serverToolsOf(job: Settings): BetaToolUnion[] {
  const tools = (job.serverTools ?? ['web_search', 'web_fetch']).map((tool) =>
    typeof tool === 'string' ? namedTool(tool, job) : tool,
  );
  // The API wants exactly one toolset for each server of its MCP connector.
  const toolsets = (job.request?.mcp_servers ?? [])
    .filter(({ name }) => !tools.some((tool) => 'mcp_server_name' in tool && tool.mcp_server_name === name))
    .map(({ name }): BetaToolUnion => ({ type: 'mcp_toolset', mcp_server_name: name }));
  return [...tools, ...toolsets];
}

export function hasDefaultTools({ serverTools }: Settings): boolean {
  return serverTools === undefined;
}

/** Why the API would refuse the job's tools. */
export function* refusedTools(job: Settings): Generator<string> {
  const { model = DEFAULT_MODEL, request } = job;
  const tools = serverToolsOf(job) as ToolObject[];
  if (job.domains && job.blockDomains) yield 'give domains or blockDomains, not both';
  else for (const tool of tools) yield* problemsOf(tool, model);

  const names = tools.flatMap(({ name }) => (typeof name === 'string' ? name : []));
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated) yield `serverTools lists ${repeated} twice`;

  const filters = tools.some(runsFromCode);
  const advice = 'leave filtering out, and give any web tool object allowed_callers: [direct]';
  if ((filters || job.filtering) && !traitsOf(model).takesFiltering)
    yield `${model} cannot filter web results; ${advice}`;
  const choice = request?.tool_choice;
  if (filters && choice?.type !== 'none' && choice?.disable_parallel_tool_use)
    yield `request.tool_choice.disable_parallel_tool_use does not work with filtering; remove it, or ${advice}`;
}

/** A tool that the job gives as an object is sent unchanged. These notes say which of Longhaul's defaults it lacks. */
export function toolNotes(job: Settings): SettingsNote[] {
  const notes: SettingsNote[] = [];
  const written = (job.serverTools ?? []).filter((tool) => typeof tool !== 'string') as ToolObject[];
  const domainsKey = job.domains ? 'domains' : job.blockDomains && 'blockDomains';
  for (const tool of written.filter(isWebTool)) {
    const isFetch = tool.name === 'web_fetch';
    const lacks: ToolDefault[] = domainsKey ? [domainsKey] : [];
    if (isFetch && !tool.citations) lacks.push('citations');
    if (isFetch && tool.max_content_tokens === undefined) lacks.push('max_content_tokens');
    if (runsFromCode(tool) && !tool.allowed_callers && !job.filtering) lacks.push('allowed_callers');
    if (lacks.length > 0) notes.push({ kind: 'tool_sent_as_written', tool: String(tool.name), lacks });
  }

  const web = (serverToolsOf(job) as ToolObject[]).filter(isWebTool);
  const restricted = web.find((tool) => DOMAIN_LISTS.some((list) => tool[list]));
  const open = web.find((tool) => !DOMAIN_LISTS.some((list) => tool[list]));
  if (restricted && open && !domainsKey)
    notes.push({ kind: 'tool_unrestricted', tool: String(open.name), restricted: String(restricted.name) });
  const withPath = (job.domains ?? job.blockDomains)?.find((domain) => domain.includes('/'));
  if (withPath && web.some(({ name }) => name === 'web_fetch'))
    notes.push({ kind: 'domain_has_path', domain: withPath });
  return notes;
}

function namedTool(name: ServerToolName, job: Settings): BetaToolUnion {
  const tool = traitsOf(job.model ?? DEFAULT_MODEL).serverTools[name];
  if (name === 'code_execution') return tool;
  return {
    ...tool,
    // Called from code, a web tool's results reach the model as a program's output, which it may not cite.
    ...(!job.filtering && { allowed_callers: ['direct'] }),
    ...(job.fetchesFresh && canFetchFresh(tool) && { use_cache: false }),
    ...(job.domains && { allowed_domains: job.domains }),
    ...(job.blockDomains && { blocked_domains: job.blockDomains }),
  };
}

function canFetchFresh({ type }: BetaToolUnion): boolean {
  return Number(/^web_fetch_(\d+)$/.exec(type ?? '')?.[1]) >= 20260309;
}

function* problemsOf(tool: ToolObject, model: string): Generator<string> {
  const name = NAMES.find((known) => tool.type.startsWith(known));
  if (name === tool.type) {
    const { type = '' } = traitsOf(model).serverTools[name];
    yield `serverTools: the type ${name} needs its version, such as ${String(type)}; or list just the name ${name}`;
  } else if (name && tool.name !== name) yield `serverTools: ${tool.type} needs "name: ${name}"`;
  if (tool.type === 'mcp_toolset' && !tool.mcp_server_name)
    yield 'serverTools: mcp_toolset needs an mcp_server_name';
  if (tool.allowed_domains && tool.blocked_domains)
    yield `serverTools: ${name ?? tool.type} takes allowed_domains or blocked_domains, not both`;
  for (const list of DOMAIN_LISTS) {
    const entries = tool[list] ?? [];
    if (!Array.isArray(entries) || !entries.every((entry) => typeof entry === 'string' && isDomain(entry)))
      yield `serverTools: ${list} must be a list, and each entry ${DOMAIN_HINT}, with no https://`;
  }
}

function isWebTool({ type }: ToolObject): boolean {
  return /^web_(search|fetch)_/.test(type);
}
