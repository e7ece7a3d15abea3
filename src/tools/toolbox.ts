import { LonghaulError } from '../core/errors.js';
import type { ToolsRecord } from '../core/log/conversation-records.js';
import type { SecretValues } from '../core/secrets.js';
import { wellFormed } from '../core/text.js';
import { parseDuration } from '../jobs/duration.js';
import type { Tool } from './durable.js';
import { adaptedSchema, inputSchemaProblem } from './input-schema.js';

const TOOL_NAME = /^[\w-]{1,64}$/;
/** The longest delay that a Node.js timer takes. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

interface ToolboxOptions {
  secrets?: SecretValues;
  warn?: (message: string) => void;
}

/** The tools that one worker has. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();
  /** What is cleared from every tool's output. */
  readonly secrets: SecretValues;

  constructor(tools: readonly Tool[], { secrets = [], warn }: ToolboxOptions = {}) {
    this.secrets = secrets;
    for (const [index, tool] of tools.entries()) {
      const { name, run } = (tool as Partial<Tool> | null) ?? {};
      if (typeof name !== 'string' || typeof run !== 'function') {
        throw new LonghaulError(
          `Tool ${index + 1} has no name or no run function. Make it with betaZodTool or betaTool.`,
        );
      }
      if (!TOOL_NAME.test(name)) {
        throw new LonghaulError(
          `The API refuses the tool name "${name}". Use up to 64 letters, digits, _ and -.`,
        );
      }
      if (this.#tools.has(name)) throw new LonghaulError(`Two tools are named "${name}". Rename one.`);
      timeoutOf(tool);
      const problem =
        'input_schema' in tool ? inputSchemaProblem(adaptedSchema(tool.input_schema)) : undefined;
      if (problem) warn?.(`The tool "${name}" is left out, because the API would refuse it: ${problem}.`);
      else this.#tools.set(name, tool);
    }
  }

  get(name: string): Tool | undefined {
    return this.#tools.get(name);
  }

  missing(names: readonly string[]): string[] {
    return names.filter((name) => !this.#tools.has(name));
  }

  /** The definitions that a run keeps for good: of the named tools, or of all. */
  freeze(names: readonly string[] | null): ToolsRecord {
    const tools = [...this.#tools.values()].filter(({ name }) => names?.includes(name) ?? true);
    return {
      type: 'tools',
      // JSON leaves out the functions.
      definitions: wellFormed(tools.map(definitionOf)),
      needApproval: tools.filter(({ durability }) => durability?.approval).map(({ name }) => name),
    };
  }
}

function definitionOf({ durability, ...tool }: Tool): ToolsRecord['definitions'][number] {
  if (!('input_schema' in tool)) return tool;
  return { ...tool, input_schema: adaptedSchema(tool.input_schema) as typeof tool.input_schema };
}

export function timeoutOf({ name, durability }: Tool): number {
  const { timeout = '10m' } = durability ?? {};
  const ms = typeof timeout === 'number' ? timeout : (parseDuration(timeout) ?? 0);
  if (ms >= 1 && ms <= MAX_TIMEOUT_MS) return Math.round(ms);
  throw new LonghaulError(
    `The timeout of the tool "${name}" must be a duration such as 30s or 10m, under 24 days.`,
  );
}
