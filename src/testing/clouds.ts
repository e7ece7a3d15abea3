/** The clouds' own routes to the Messages API, and what each refuses. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { rejectIf } from './errors.js';

type Body = MessageCreateParams & { anthropic_version?: string; anthropic_beta?: string[] };

const VERTEX = /^POST .*\/publishers\/anthropic\/models\/([^/]+):(?:streamRawPredict|rawPredict)$/;
const BEDROCK = /^POST \/model\/([^/]+)\/invoke(-with-response-stream)?$/;

export function isCloudRoute(call: string): boolean {
  return VERTEX.test(call) || BEDROCK.test(call);
}

/** The body as the Messages API would have got it: two clouds move the model into the path. */
export function plainBody(call: string, received: object): MessageCreateParams {
  const [, model, streams] = VERTEX.exec(call) ?? BEDROCK.exec(call) ?? [];
  if (model === undefined) return received as Body;
  const { anthropic_version, anthropic_beta, ...body } = received as Body;
  return { ...body, model: decodeURIComponent(model), ...(streams && { stream: true }) };
}

/** Bedrock's newer API has the usual route, and is known by its model ids. */
export function checkCloudRules(call: string, body: MessageCreateParams): void {
  const isMantle = !isCloudRoute(call) && /^anthropic\./.test(body.model);
  if (!isMantle && !isCloudRoute(call)) return;
  for (const { type } of Array.isArray(body.tools) ? body.tools : []) {
    const isServerTool = /^(web_search|web_fetch|code_execution|mcp_toolset)/.test(type ?? '');
    const isOffered = VERTEX.test(call) && type === 'web_search_20250305';
    rejectIf(isServerTool && !isOffered, `tools: ${String(type)} is not available on this platform`);
  }
  for (const [name, value] of Object.entries({
    mcp_servers: body.mcp_servers,
    fallbacks: body.fallbacks,
    'output_config.format': isMantle && body.output_config?.format,
    cache_control: BEDROCK.test(call) && body.cache_control,
  }))
    rejectIf(value, `${name}: not available on this platform`);
}
