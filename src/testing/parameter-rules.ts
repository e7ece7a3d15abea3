/** What the API refuses in a request's parameters, whatever the conversation holds. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { rejectIf } from './errors.js';
import { checkInputSchema, checkOutputSchema } from './schema-rules.js';

const RESUMPTION_BETA = 'resumption-2026-10-08';
export const COMPACTION_BETA = 'compact-2026-01-12';
const MAX_MESSAGES = 100_000;

interface Tool {
  type?: string;
  name?: string;
  input_schema?: object;
  allowed_domains?: string[] | null;
  blocked_domains?: string[] | null;
  allowed_callers?: string[];
  citations?: { enabled?: boolean } | null;
}

export function toolsOf(body: MessageCreateParams): Tool[] {
  return (body.tools ?? []) as Tool[];
}

/** A model with an unfamiliar id gets the rules of the newest. */
export function modelOf(body: MessageCreateParams): { family: string; version: number } {
  const [, family = '', major, minor = '0'] = /claude-([a-z]+)-(\d+)(?:-(\d)\b)?/.exec(body.model) ?? [];
  return { family, version: major ? Number(`${major}.${minor}`) : Infinity };
}

/** The newer web tools run inside a container, unless they are limited to direct calls. */
export function filtersDynamically({ type = '', allowed_callers: callers }: Tool): boolean {
  return /^web_(search|fetch)_2026/.test(type) && callers?.join() !== 'direct';
}

export function compactionOf(body: MessageCreateParams): { trigger: number; pauses: boolean } | undefined {
  const edit = body.context_management?.edits?.find((edit) => edit.type === 'compact_20260112');
  return edit && { trigger: edit.trigger?.value ?? 150_000, pauses: edit.pause_after_compaction ?? false };
}

export function checkParameters(body: MessageCreateParams, betas: string[]): void {
  rejectIf(hasLoneSurrogate(body), 'The request body is not valid JSON: lone surrogate in a string');
  rejectIf(typeof body.model !== 'string', 'model: Field required');
  rejectIf(!Number.isInteger(body.max_tokens) || body.max_tokens < 0, 'max_tokens: must be a whole number');
  rejectIf(!Array.isArray(body.messages) || body.messages.length === 0, 'messages: at least one is required');
  rejectIf(body.messages.length > MAX_MESSAGES, `messages: at most ${MAX_MESSAGES} are allowed`);
  for (const name of ['temperature', 'top_p', 'top_k'])
    rejectIf(name in body, `\`${name}\` is not supported`);
  checkThinking(body);
  checkTools(body);
  checkBetas(body, betas);
  if (body.output_config?.format) checkOutputSchema(body.output_config.format.schema);
}

function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === 'string') return !value.isWellFormed();
  return typeof value === 'object' && value !== null && Object.values(value).some(hasLoneSurrogate);
}

function checkThinking(body: MessageCreateParams): void {
  const { family, version } = modelOf(body);
  const { thinking } = body;
  const unsupported = `thinking.type: \`${thinking?.type ?? ''}\` is not supported on ${body.model}`;
  rejectIf(
    body.output_config?.effort && version <= 4.5 && family !== 'opus',
    `output_config.effort: not supported on ${body.model}`,
  );
  if (thinking?.type === 'enabled') {
    rejectIf(version >= 4.7, unsupported);
    rejectIf(
      thinking.budget_tokens < 1024 || thinking.budget_tokens >= body.max_tokens,
      'thinking.budget_tokens: must be at least 1024 and less than `max_tokens`',
    );
  } else if (thinking?.type === 'adaptive') {
    rejectIf(version <= 4.5, unsupported);
  } else if (thinking?.type === 'disabled') {
    const alwaysOn = family === 'fable' || family === 'mythos' || (version >= 5.5 && family !== 'haiku');
    const aboveHigh = ['xhigh', 'max'].includes(body.output_config?.effort ?? '');
    rejectIf(alwaysOn || (aboveHigh && version >= 5 && family !== 'sonnet'), unsupported);
  }
}

function checkTools(body: MessageCreateParams): void {
  const { family, version } = modelOf(body);
  const forced = body.tool_choice?.type === 'any' || body.tool_choice?.type === 'tool';
  const neverForced = family === 'fable' ? version >= 5.1 : family !== 'haiku' && version >= 5.5;
  rejectIf(forced && neverForced, `tool_choice: forcing a tool is not supported on ${body.model}`);

  const names = toolsOf(body).flatMap(({ name }) => name ?? []);
  rejectIf(new Set(names).size < names.length, 'tools: Tool names must be unique');
  for (const name of names)
    rejectIf(!/^[\w-]{1,64}$/.test(name), `tools: \`${name}\` is not a valid tool name`);
  const isSerial = body.tool_choice?.type !== 'none' && body.tool_choice?.disable_parallel_tool_use;
  for (const tool of toolsOf(body)) {
    const [, fixedName] = /^(web_search|web_fetch|code_execution)(_\d{8})?$/.exec(tool.type ?? '') ?? [];
    rejectIf(fixedName && tool.type === fixedName, `tools: \`${fixedName ?? ''}\` is not a known tool type`);
    rejectIf(fixedName && tool.name !== fixedName, `tools: name: Input should be '${fixedName ?? ''}'`);
    if (tool.input_schema) checkInputSchema(tool.input_schema);
    rejectIf(
      isSerial && filtersDynamically(tool),
      'tool_choice: `disable_parallel_tool_use` is not supported with tools that are called from code',
    );
    rejectIf(
      tool.allowed_domains && tool.blocked_domains,
      'tools: give `allowed_domains` or `blocked_domains`, not both',
    );
    for (const domain of tool.allowed_domains ?? tool.blocked_domains ?? []) {
      rejectIf(!/^[^\s/:*]+(\/\S*)?$/.test(domain), `tools: \`${domain}\` is not a valid domain`);
    }
    rejectIf(
      version <= 4.5 && filtersDynamically(tool),
      `tools: ${body.model} needs \`allowed_callers: ["direct"]\` on this web tool`,
    );
    rejectIf(
      tool.citations?.enabled && body.output_config?.format,
      'Citations cannot be used with an output format',
    );
  }
}

function checkBetas(body: MessageCreateParams, betas: string[]): void {
  const minutes = body.server_timeout_minutes ?? undefined;
  rejectIf(
    (body.resumption ?? minutes) !== undefined && !betas.includes(RESUMPTION_BETA),
    `\`resumption\` and \`server_timeout_minutes\` need the ${RESUMPTION_BETA} beta`,
  );
  rejectIf(
    minutes !== undefined && !(Number.isInteger(minutes) && minutes >= 15 && minutes <= 60),
    'server_timeout_minutes: must be a whole number from 15 to 60',
  );
  rejectIf(
    body.resumption?.type === 'enabled' && modelOf(body).version < 4.8,
    `resumption: not supported on ${body.model}`,
  );
  const compaction = compactionOf(body);
  if (!compaction) return;
  rejectIf(
    !betas.includes(COMPACTION_BETA),
    `context_management: compaction needs the ${COMPACTION_BETA} beta`,
  );
  rejectIf(compaction.trigger < 50_000, 'context_management: the compaction trigger must be at least 50000');
}
