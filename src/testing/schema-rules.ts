/** What the API refuses in the schema of a tool's input, or of an output format. */
import { rejectIf } from './errors.js';
import type { Schema } from './schema-example.js';

const MAX_OPTIONAL = 24;
const MAX_UNIONS = 16;
const NOT_BESIDE_BRANCHES = ['additionalProperties', 'properties', 'required', 'type'];

export function checkInputSchema(schema: Schema): void {
  rejectIf(schema.type !== 'object', "tools: input_schema.type: Input should be 'object'");
  rejectIf(
    schema.anyOf ?? schema.oneOf ?? schema.allOf,
    'tools: input_schema does not support oneOf, allOf, or anyOf at the top level',
  );
  rejectIf(
    Object.keys(schema.properties ?? {}).some((key) => !/^[\w.-]{1,64}$/.test(key)),
    "tools: input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'",
  );
}

export function checkOutputSchema(root: Schema): void {
  const seen = new Set<Schema>();
  let [optional, unions] = [0, 0];
  function visit(schema: Schema, ancestors: Schema[]): void {
    rejectIf(ancestors.includes(schema), 'output_config.format.schema: recursive schemas are not supported');
    if (seen.has(schema)) return;
    seen.add(schema);
    const target =
      schema.$ref === '#' ? root : (root.$defs ?? root.definitions)?.[schema.$ref?.split('/').at(-1) ?? ''];
    rejectIf(schema.$ref && !target, `output_config.format.schema: ${schema.$ref ?? ''} is not defined`);
    const beside = NOT_BESIDE_BRANCHES.filter((keyword) => keyword in schema);
    rejectIf(
      (schema.anyOf ?? schema.allOf) && beside.length > 0,
      `output_config.format.schema: For 'anyOf', '${beside.join(', ')}' is not supported`,
    );
    rejectIf(
      schema.allOf?.some(({ $ref }) => $ref),
      'output_config.format.schema: allOf with $ref is not supported',
    );
    const fields = Object.entries(schema.properties ?? {});
    optional += fields.filter(([name]) => !schema.required?.includes(name)).length;
    unions += fields.filter(([, field]) => field.anyOf ?? Array.isArray(field.type)).length;
    const parts = [target, schema.items, schema.anyOf, schema.allOf, fields.map(([, field]) => field)].flat();
    for (const part of parts) if (part) visit(part, [...ancestors, schema]);
  }
  visit(root, []);
  rejectIf(optional > MAX_OPTIONAL, `Schemas contain too many optional parameters (limit: ${MAX_OPTIONAL})`);
  rejectIf(
    unions > MAX_UNIONS,
    `Schemas contain too many parameters with union types (limit: ${MAX_UNIONS})`,
  );
}
