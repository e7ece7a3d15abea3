import { createHash } from 'node:crypto';
import type { BetaRunnableTool, BetaToolRunContext } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import { ToolError } from '@anthropic-ai/sdk/lib/tools/ToolError';
import type { Tool } from '@modelcontextprotocol/client';
import { LonghaulError } from '../core/errors.js';
import type { McpServer, McpServers } from './mcp-config.js';
import { connectServer, type McpConnection } from './mcp-connection.js';
import { resultBlocks, resultText } from './mcp-content.js';
import { redactError, redactResult } from './mcp-secrets.js';

export { type McpServers, readMcpConfig } from './mcp-config.js';

export type McpTool = BetaRunnableTool & {
  durability: { idempotent: boolean; approval: boolean; timeout?: string | number };
};

const LONGEST_NAME = 64;

interface Source {
  name: string;
  server: McpServer;
  connection: McpConnection;
}

/** Connects to every server or to none, and offers their tools as `<server>__<tool>`. */
export async function connectMcp(
  servers: McpServers,
  workerEnv?: McpServer['workerEnv'],
): Promise<{ tools: McpTool[]; close(): Promise<void> }> {
  const connecting = Object.entries(servers).map(async ([name, server]) => ({
    name,
    server,
    connection: await connectServer(name, { ...server, workerEnv }),
  }));
  async function close(): Promise<void> {
    await Promise.allSettled(connecting.map(async (source) => (await source).connection.close()));
  }

  try {
    const sources = await Promise.all(connecting);
    sources.forEach(checkNamedTools);
    const plainNames = sources.flatMap(({ name, connection }) =>
      connection.tools.map((tool) => plainName(name, tool)),
    );
    const tools = sources.flatMap((source) =>
      source.connection.tools.map((tool) =>
        runnable(source, tool, distinctName(source.name, tool, plainNames)),
      ),
    );
    return { tools, close };
  } catch (error) {
    await close();
    throw error;
  }
}

function runnable({ server, connection }: Source, tool: Tool, name: string): McpTool {
  const hinted = tool.annotations?.readOnlyHint === true || tool.annotations?.idempotentHint === true;
  const idempotent = selects(server.idempotent ?? hinted, tool);
  return {
    name,
    description: tool.description,
    input_schema: tool.inputSchema,
    durability: { idempotent, approval: selects(server.approval ?? false, tool), timeout: server.timeout },
    parse: (input) => input,
    run: async (
      input: Record<string, unknown>,
      context?: BetaToolRunContext & { idempotencyKey?: string },
    ) => {
      const idempotencyKey = context?.idempotencyKey;
      const result = await connection.call(
        { name: tool.name, arguments: input, _meta: idempotencyKey ? { idempotencyKey } : undefined },
        { idempotent, signal: context?.signal ?? undefined },
      );
      if (result.isError) throw new ToolError(redactError(resultText(result), server));
      return redactResult(resultBlocks(result), server);
    },
  };
}

function selects(selection: boolean | string[], tool: Tool): boolean {
  return typeof selection === 'boolean' ? selection : selection.includes(tool.name);
}

/** A misspelt name under `approval` would let the real tool run unasked. */
function checkNamedTools({ name, server, connection }: Source): void {
  const offered = connection.tools.map((tool) => tool.name);
  const named = [server.approval, server.idempotent].filter((selection) => Array.isArray(selection)).flat();
  const unknown = named.find((tool) => !offered.includes(tool));
  if (unknown === undefined) return;
  throw new LonghaulError(
    `The MCP server "${name}" has no tool "${unknown}". Its config may name: ${offered.join(', ')}.`,
  );
}

function plainName(server: string, tool: Tool): string {
  return `${server}__${tool.name}`.replace(/[^\w-]/g, '_');
}

/** A hash, unlike a counter, gives a tool the same name on every worker, whatever the order of the list. */
function distinctName(server: string, tool: Tool, plainNames: string[]): string {
  const plain = plainName(server, tool);
  if (plain.length <= LONGEST_NAME && plainNames.indexOf(plain) === plainNames.lastIndexOf(plain))
    return plain;
  const suffix = `_${createHash('sha256').update(`${server}\0${tool.name}`).digest('hex').slice(0, 8)}`;
  return plain.slice(0, LONGEST_NAME - suffix.length) + suffix;
}
