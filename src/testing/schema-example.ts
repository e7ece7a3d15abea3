export interface Schema {
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  description?: string;
  required?: string[];
  $ref?: string;
  $defs?: Record<string, Schema>;
  definitions?: Record<string, Schema>;
  properties?: Record<string, Schema>;
  items?: Schema;
  minItems?: number;
  maxItems?: number;
  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  multipleOf?: number;
  prefixItems?: Schema[];
  uniqueItems?: boolean;
  pattern?: string;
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

/** Tried in turn against a pattern. */
const TEXTS = [
  'Made-up demo content',
  'demo',
  'DEMO',
  'DE',
  'DEM',
  '2026',
  '42',
  '2026-03',
  ...Object.values(FORMATS),
];

/** A made-up value that fits a JSON Schema without recursion. `variant` tells the items of a list apart. */
export function exampleFor(sent: Schema, root: Schema = sent, variant = 0): unknown {
  const schema = { ...describedKeywords(sent), ...sent };
  if ('const' in schema) return schema.const;
  if (schema.enum) return schema.enum[variant % schema.enum.length];
  const referenced = (root.$defs ?? root.definitions)?.[schema.$ref?.split('/').at(-1) ?? ''];
  const delegate = referenced ?? (schema.anyOf ?? schema.oneOf ?? schema.allOf)?.[0];
  if (delegate) return exampleFor(delegate, root, variant);

  switch ([schema.type].flat()[0]) {
    case 'object':
      return Object.fromEntries(
        Object.entries(schema.properties ?? {}).map(([name, property]) => [
          name,
          exampleFor(property, root, variant),
        ]),
      );
    case 'array':
      return Array.from({ length: within(1, schema.minItems, schema.maxItems) }, (_, index) =>
        exampleFor(schema.prefixItems?.[index] ?? schema.items ?? {}, root, schema.uniqueItems ? index : 0),
      );
    case 'integer':
      return numberFor(schema, 1, variant);
    case 'number':
      return numberFor(schema, 0.125, variant);
    case 'boolean':
      return true;
    case 'null':
      return null;
    default:
      return textFor(schema, variant);
  }
}

/** The SDK moves what the API cannot enforce to the end of the description, as in `{minimum: 1, maximum: 5}`. */
function describedKeywords({ description = '' }: Schema): Schema {
  const last = description.split('\n').at(-1) ?? '';
  try {
    const quoteKeys = (match: string, key?: string): string => (key ? `"${key}":` : match);
    return last.startsWith('{')
      ? (JSON.parse(last.replace(/"(?:[^"\\]|\\.)*"|([\w$-]+):/g, quoteKeys)) as Schema)
      : {};
  } catch {
    return {};
  }
}

function numberFor(schema: Schema, finest: number, variant: number): number {
  const { multipleOf: step = finest, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  const least = Math.max(schema.minimum ?? -Infinity, exclusiveMinimum + step);
  const most = Math.min(schema.maximum ?? Infinity, exclusiveMaximum - step);
  const value = Math.floor(within(42, least, most) / step - variant) * step;
  return value < least ? within(Math.ceil(least / step + variant) * step, least, most) : value;
}

function textFor({ format = '', pattern = '', minLength = 0, maxLength }: Schema, variant: number): string {
  const texts = TEXTS.map((text) => `${variant || ''}${text}`.padEnd(minLength, '.').slice(0, maxLength));
  return FORMATS[format] ?? texts.find((text) => new RegExp(pattern, 'u').test(text)) ?? 'demo';
}

function within(value: number, least = -Infinity, most = Infinity): number {
  return Math.min(Math.max(value, least), most);
}
