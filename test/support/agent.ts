import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { BIN } from './cli.js';

/** The official client, connected over pipes to `longhaul mcp` as a real process. */
export async function agent(env, args, clientOptions = {}) {
  const transport = new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp', ...args], env });
  const client = new Client({ name: 'test', version: '1' }, clientOptions);
  onTestFinished(() => client.close());
  await client.connect(transport);
  // The client checks each result against the output schema of a tool that it has listed.
  const { tools } = await client.listTools();
  const raw = (name, input) => client.callTool({ name, arguments: input }, { timeout: 240_000 });
  async function call(name, input) {
    const { isError, content, structuredContent } = await raw(name, input);
    if (isError) throw new Error(content[0].text);
    return structuredContent;
  }
  async function ended(id) {
    for (;;) {
      const state = await call('status', { id, waitSeconds: 60 });
      if (state.status !== 'running') return state;
    }
  }
  return { client, tools, raw, call, ended, pid: transport.pid };
}
