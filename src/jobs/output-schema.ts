import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../core/errors.js';
import type { JsonSchema } from '../core/job.js';

// A batch checks one shared schema thousands of times.
const validators = new LRUCache<string, ValidateFunction>({
  max: 50,
  memoMethod: (json) => {
    const schema = JSON.parse(json) as JsonSchema;
    const Dialect = String(schema.$schema).includes('draft-07') ? Ajv : Ajv2020;
    return new Dialect({ strict: false, validateFormats: false }).compile(schema);
  },
});

/** Why this is no usable JSON Schema, if it is not. */
export function schemaProblem(schema: JsonSchema): string | undefined {
  if (schema.type !== 'object') return 'must have "type: object" at its top';
  try {
    validators.memo(JSON.stringify(schema));
    transformJSONSchema(schema);
    return undefined;
  } catch (error) {
    return `is not a JSON Schema that the API takes (${messageOf(error)})`;
  }
}

/** How the model's text fails the schema, if it does. */
export function outputProblem(schema: JsonSchema, text: string): string | undefined {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return 'it is not JSON';
  }
  const validate = validators.memo(JSON.stringify(schema));
  if (validate(value)) return undefined;
  return validate.errors?.map((error) => `output${error.instancePath} ${error.message ?? ''}`).join('; ');
}

/** The value of a text in which `outputProblem` found none. */
export function parseOutput(_schema: JsonSchema, text: string): unknown {
  return JSON.parse(text);
}
