import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { LonghaulError, messageOf } from '../core/errors.js';

type Env = Record<string, string | undefined>;

/** All of a server's tools, none of them, or those named. */
const selection = z.union([z.boolean(), z.array(z.string())], 'Expected true, false or a list of tool names');
const strings = z.record(z.string(), z.string());

const durability = {
  idempotent: selection.optional(),
  approval: selection.optional(),
  timeout: z.union([z.string(), z.number().positive()], 'Expected a duration such as "10m"').optional(),
};

const stdioServer = z.strictObject({
  type: z.literal('stdio').optional(),
  command: z.string('Expected a command, or else a url').min(1),
  args: z.array(z.string()).optional(),
  env: strings.optional(),
  cwd: z.string().optional(),
  ...durability,
});

const httpServer = z.strictObject({
  type: z.enum(['http', 'streamable-http'], 'Only streamable HTTP ("http") is supported').optional(),
  url: z.url({ protocol: /^https?$/, error: 'Expected an http or https URL' }),
  headers: strings.optional(),
  ...durability,
});

const file = z.object({ mcpServers: z.record(z.string(), z.looseObject({})) });

export type McpServer = (z.infer<typeof stdioServer> | z.infer<typeof httpServer>) & {
  /** What `${VAR}` references stood for, so that errors can be cleared of it wherever it was used. */
  secrets?: string[];
  /** Where the proxy variables are read from. @default process.env */
  workerEnv?: Env;
};
export type McpServers = Record<string, McpServer>;

/** Reads the usual `mcpServers` file. Its `${VAR}` and `${VAR:-default}` references are looked up in `env`. */
export async function readMcpConfig(path: string, env: Env): Promise<McpServers> {
  const { mcpServers } = checked(file, await readJson(path), `The MCP config ${path}`);
  const servers: McpServers = {};
  for (const [name, written] of Object.entries(mcpServers)) {
    const subject = `The MCP server "${name}" in ${path}`;
    const { expanded, secrets } = expand(written, env, subject);
    const server =
      'url' in written ? checked(httpServer, expanded, subject) : checked(stdioServer, expanded, subject);
    if ('cwd' in server && server.cwd) server.cwd = resolve(dirname(path), server.cwd);
    servers[name] = { ...server, secrets };
  }
  return servers;
}

async function readJson(path: string): Promise<unknown> {
  try {
    return JSON.parse(await readFile(path, 'utf8'));
  } catch (error) {
    // The parser's own message quotes the file, which may hold a secret.
    const position = / at position \d+/.exec(messageOf(error))?.[0] ?? '';
    const reason = error instanceof SyntaxError ? `invalid JSON${position}` : messageOf(error);
    throw new LonghaulError(`Cannot read the MCP config ${path} (${reason}). Check the file.`);
  }
}

function expand(written: object, env: Env, subject: string): { expanded: unknown; secrets: string[] } {
  const secrets: string[] = [];
  function lookUp(_reference: string, name: string, fallback: string | undefined): string {
    const value = env[name];
    if (value) secrets.push(value);
    const text = value || (fallback ?? value);
    if (text !== undefined) return text;
    throw new LonghaulError(`${subject} needs the variable ${name}. Set it where the worker runs.`);
  }
  const expanded: unknown = JSON.parse(JSON.stringify(written), (_key, value: unknown) =>
    typeof value === 'string' ? value.replace(/\$\{(\w+)(?::-([^}]*))?\}/g, lookUp) : value,
  );
  return { expanded, secrets };
}

function checked<T>(schema: z.ZodType<T>, value: unknown, subject: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new LonghaulError(`${subject} is not valid. ${problems.join('. ')}.`);
}
