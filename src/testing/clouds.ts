/** The clouds' own routes to the Messages API, and what each refuses. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { rejectIf } from './errors.js';
import type { SimulatorOptions } from './types.js';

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
  rejectIf(BEDROCK.test(call) && /opus-4-6$/.test(body.model), 'The provided model identifier is invalid');
  for (const type of toolTypesOf(body)) {
    const isServerTool = /^(web_search|web_fetch|code_execution|mcp_toolset)/.test(type);
    const isOffered = VERTEX.test(call) && type === 'web_search_20250305';
    rejectIf(isServerTool && !isOffered, `tools: ${type} is not available on this platform`);
  }
  for (const [name, value] of Object.entries({
    mcp_servers: body.mcp_servers,
    fallbacks: body.fallbacks,
    cache_control: BEDROCK.test(call) && body.cache_control,
  }))
    rejectIf(value, `${name}: not available on this platform`);
}

/** What a cloud refuses because of how the account is set up, which no route shows. */
export function checkDeploymentRules(body: MessageCreateParams, options: SimulatorOptions): void {
  rejectIf(
    options.structuredOutputs === false && body.output_config?.format,
    'output_config.format: not available on this platform',
  );
  if (!options.hostedOnAzure) return;
  for (const type of toolTypesOf(body))
    rejectIf(
      /^(web_(search|fetch)_(?!2025)|code_execution)/.test(type),
      `tools: ${type} is not available on this platform`,
    );
}

function toolTypesOf({ tools }: MessageCreateParams): string[] {
  return Array.isArray(tools) ? tools.flatMap(({ type }) => type ?? []) : [];
}
