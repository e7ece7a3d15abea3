/** Runs one tool call. Whatever the tool does, the model gets a result that the API accepts. */
import { once } from 'node:events';
import type { BetaToolUseBlock } from '@anthropic-ai/sdk/resources/beta';
import type { Ajv, ValidateFunction } from 'ajv';
import { messageOf } from '../core/errors.js';
import type { ToolOutput } from '../core/log/conversation-records.js';
import type { SecretValues } from '../core/secrets.js';
import { duration } from '../core/text.js';
import { newAjv } from '../jobs/ajv.js';
import type { CallContext, Tool } from './durable.js';
import { fitted, fittedText } from './output.js';
import { timeoutOf } from './toolbox.js';

let ajv: Ajv | undefined;
const validators = new WeakMap<Tool, ValidateFunction>();

export function errorOutput(message: string, secrets: SecretValues = []): ToolOutput {
  return { content: fittedText(message, secrets), isError: true };
}

/** Rejects only when `context.signal` fires, which leaves the call's outcome unknown. */
export async function invoke(
  tool: Tool,
  call: BetaToolUseBlock,
  context: CallContext,
  secrets: SecretValues,
): Promise<ToolOutput> {
  let input: unknown;
  try {
    input = parseInput(tool, structuredClone(call.input));
  } catch (error) {
    return errorOutput(`The input is not valid, so the tool did not run: ${messageOf(error)}`, secrets);
  }

  context.signal.throwIfAborted();
  const timeoutMs = timeoutOf(tool);
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), timeoutMs);
  const signal = AbortSignal.any([context.signal, timeout.signal]);
  // A tool that ignores its signal must not hold the run.
  const aborted = once(signal, 'abort').then(() => signal.throwIfAborted());
  try {
    const runContext = { ...context, signal, toolUse: call, toolUseBlock: call };
    return {
      content: await fitted(
        await Promise.race([aborted, (async () => tool.run(input, runContext))()]),
        secrets,
      ),
      isError: false,
    };
  } catch (error) {
    context.signal.throwIfAborted();
    if (signal.aborted)
      return errorOutput(`The call timed out after ${duration(timeoutMs)}. Its outcome is unknown.`);
    // The SDK's ToolError carries content of its own.
    if (error instanceof Error && error.name === 'ToolError' && 'content' in error) {
      return { content: await fitted(error.content, secrets), isError: true };
    }
    return errorOutput(`Error: ${messageOf(error)}`, secrets);
  } finally {
    clearTimeout(timer);
  }
}

function parseInput(tool: Tool, input: unknown): unknown {
  const parsed: unknown = (tool as Partial<Tool>).parse ? tool.parse(input) : input;
  // `betaTool` and MCP tools hand their input through unchecked.
  const validate = parsed === input ? validatorOf(tool) : undefined;
  if (validate?.(input) === false) throw new Error(ajv?.errorsText(validate.errors, { dataVar: 'input' }));
  return parsed;
}

function validatorOf(tool: Tool): ValidateFunction {
  ajv ??= newAjv({ validateSchema: false, addUsedSchema: false });
  let validate = validators.get(tool);
  try {
    validate ??= ajv.compile(
      'input_schema' in tool
        ? {
            ...tool.input_schema,
            required: tool.input_schema.required ?? [],
            properties: tool.input_schema.properties ?? {},
          }
        : {},
    );
  } catch {
    // The API may take a schema that this validator does not. Such a tool checks its own input.
    validate = ajv.compile({});
  }
  validators.set(tool, validate);
  return validate;
}
