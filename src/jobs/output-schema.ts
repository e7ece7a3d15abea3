/** Checks a job's `outputSchema`, and the model's output against it. */
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import type { ErrorObject, ValidateFunction } from 'ajv';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../core/errors.js';
import type { JsonSchema } from '../core/job/job.js';
import { parseJsonAnswer } from '../core/text.js';
import { newAjv } from './ajv.js';
import { sentSchemaProblem } from './sent-schema.js';

const MAX_REPORTED_ERRORS = 5;

// A batch checks one shared schema thousands of times.
const validators = new LRUCache<string, ValidateFunction>({
  max: 50,
  memoMethod: (json) => {
    const schema = JSON.parse(json) as JsonSchema;
    const dialect = String(schema.$schema).includes('draft-07') ? 'draft-07' : '2020-12';
    return newAjv({ allErrors: true, verbose: true }, dialect).compile(schema);
  },
});

/** Why the schema cannot be used, or undefined if it can. */
export function schemaProblem(schema: JsonSchema): string | undefined {
  if (schema.type !== 'object') return 'must have "type: object" at its top';
  try {
    validators.memo(JSON.stringify(schema));
    const problem = sentSchemaProblem(schema);
    if (problem === undefined) transformJSONSchema(schema);
    return problem;
  } catch (error) {
    return `is not a JSON Schema that the API takes (${messageOf(error)})`;
  }
}

/** Why the model's text does not fit the schema, or undefined if it does. */
export function outputProblem(schema: JsonSchema, text: string): string | undefined {
  let value: unknown;
  try {
    value = parseOutput(schema, text);
  } catch {
    return 'it is not JSON';
  }
  const validate = validators.memo(JSON.stringify(schema));
  if (validate(value)) return undefined;
  return validate.errors
    ?.slice(0, MAX_REPORTED_ERRORS)
    .map((error) => `output${error.instancePath} ${error.message ?? ''}`)
    .join('; ');
}

/** Parses the output. The API may change the letter case of an enum value, so the schema's spelling is restored. */
export function parseOutput(schema: JsonSchema, text: string): unknown {
  const value = parseJsonAnswer(text);
  const validate = validators.memo(JSON.stringify(schema));
  if (!validate(value)) for (const error of validate.errors ?? []) restoreCase(value, error);
  return value;
}

function restoreCase(output: unknown, { keyword, schema, data, instancePath }: ErrorObject): void {
  if ((keyword !== 'enum' && keyword !== 'const') || typeof data !== 'string') return;
  const [meant, ...others] = [schema]
    .flat()
    .filter((allowed) => typeof allowed === 'string' && allowed.toLowerCase() === data.toLowerCase());
  const keys = instancePath
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const last = keys.pop();
  if (meant === undefined || others.length > 0 || last === undefined) return;
  const parent = keys.reduce((value, key) => (value as Record<string, unknown>)[key], output);
  (parent as Record<string, unknown>)[last] = meant;
}
