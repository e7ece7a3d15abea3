import parseDuration from 'parse-duration';
import { LonghaulError } from '../core/errors.js';
import type { ToolsRecord } from '../core/records.js';
import { wellFormed } from '../core/text.js';
import type { Tool } from './durable.js';

const TOOL_NAME = /^[\w-]{1,64}$/;
/** The longest delay that a Node.js timer takes. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

/** The tools that one worker has. */
export class Toolbox {
  readonly #tools = new Map<string, Tool>();

  constructor(tools: readonly Tool[]) {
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
      this.#tools.set(name, tool);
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
      definitions: wellFormed(tools.map(({ durability, ...definition }) => definition)),
      needApproval: tools.filter(({ durability }) => durability?.approval).map(({ name }) => name),
    };
  }
}

export function timeoutOf({ name, durability }: Tool): number {
  const { timeout = '10m' } = durability ?? {};
  const ms = typeof timeout === 'number' ? timeout : /[a-z]$/i.test(timeout) ? parseDuration(timeout) : null;
  if (ms !== null && ms >= 1 && ms <= MAX_TIMEOUT_MS) return Math.round(ms);
  throw new LonghaulError(
    `The timeout of the tool "${name}" must be a duration such as 30s or 10m, under 24 days.`,
  );
}
