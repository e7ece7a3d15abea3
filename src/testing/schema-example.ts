export interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  properties?: Record<string, Schema>;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  format?: string;
}

const FORMATS: Record<string, string> = {
  date: '2026-03-01',
  'date-time': '2026-03-01T09:00:00Z',
  email: 'demo@example.com',
  uri: 'https://example.com/overview',
  uuid: '00000000-0000-4000-8000-000000000000',
};

/** A made-up value that fits a simple JSON Schema: one without patterns or recursion. */
export function exampleFor(schema: Schema, root: Schema = schema): unknown {
  if ('const' in schema) return schema.const;
  if (schema.enum) return schema.enum[0];
  const referenced = (root.$defs ?? root.definitions)?.[schema.$ref?.split('/').at(-1) ?? ''];
  const delegate = referenced ?? (schema.anyOf ?? schema.oneOf)?.[0];
  if (delegate) return exampleFor(delegate, root);

  const within = (value: number, least = -Infinity, most = Infinity): number =>
    Math.min(Math.max(value, least), most);
  switch ([schema.type].flat()[0]) {
    case 'object':
      return Object.fromEntries(
        Object.entries(schema.properties ?? {}).map(([name, property]) => [name, exampleFor(property, root)]),
      );
    case 'array':
      return Array.from({ length: within(1, schema.minItems, schema.maxItems) }, () =>
        exampleFor(schema.items ?? {}, root),
      );
    case 'integer':
    case 'number':
      return within(42, schema.minimum, schema.maximum);
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return (
        FORMATS[schema.format ?? ''] ??
        'Made-up demo content'.padEnd(schema.minLength ?? 0, '.').slice(0, schema.maxLength)
      );
  }
}
