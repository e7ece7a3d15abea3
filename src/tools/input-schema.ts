/** The API refuses a whole request for one tool whose input schema breaks a rule. */
import type { Ajv } from 'ajv';
import type { JsonSchema } from '../core/job/job.js';
import { isMapping } from '../core/mapping.js';
import { newAjv } from '../jobs/ajv.js';

const PROPERTY_NAME = /^[\w.-]{1,64}$/;
const COMBINATORS = ['anyOf', 'oneOf', 'allOf'];

let ajv: Ajv | undefined;

/**
 * The API wants a plain object at the top. Alternatives there become one object with all their properties, and
 * are described in words. A call's input is still checked against the schema as it was written.
 */
export function adaptedSchema(schema: JsonSchema): JsonSchema {
  const combinators = Object.entries(schema).filter(([keyword]) => COMBINATORS.includes(keyword));
  if (combinators.length === 0) return schema.type === undefined ? { ...schema, type: 'object' } : schema;

  const { anyOf, oneOf, allOf, description, ...rest } = schema;
  const choices = new Map<string, Set<string>>();
  for (const branch of [schema, ...combinators.flatMap(([, branches]) => branches)].filter(isMapping)) {
    for (const [name, property] of Object.entries(isMapping(branch.properties) ? branch.properties : {}))
      choices.set(name, (choices.get(name) ?? new Set<string>()).add(JSON.stringify(property)));
  }
  const properties = [...choices].map(([name, texts]) => {
    const schemas = [...texts].map((text): unknown => JSON.parse(text));
    return [name, schemas.length === 1 ? schemas[0] : { anyOf: schemas }] as const;
  });
  const rule = `The input must also match ${JSON.stringify(Object.fromEntries(combinators))}`;
  return {
    type: 'object',
    ...rest,
    properties: Object.fromEntries(properties),
    description: typeof description === 'string' ? `${description}\n\n${rule}` : rule,
  };
}

/** Why the API would refuse an adapted schema, if it would. */
export function inputSchemaProblem({ $schema, ...schema }: JsonSchema): string | undefined {
  if (schema.type !== 'object') return 'its input is not an object';
  // The SDK's types allow null for these two.
  const { properties, required } = schema;
  ajv ??= newAjv();
  if (!ajv.validateSchema({ ...schema, properties: properties ?? {}, required: required ?? [] }))
    return `its schema is not JSON Schema 2020-12: ${ajv.errorsText(ajv.errors?.slice(0, 1), { dataVar: '' })}`;
  const name = Object.keys(properties ?? {}).find((key) => !PROPERTY_NAME.test(key));
  return name === undefined
    ? undefined
    : `its parameter ${JSON.stringify(name)} is not 1 to 64 letters, digits, _ . and -`;
}
