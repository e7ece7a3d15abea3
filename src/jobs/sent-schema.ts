/**
 * The SDK rewrites an output schema before it is sent: objects allow no further keys, and rules that the API cannot
 * enforce move into descriptions. This file finds schemas whose meaning would change, or that the API would refuse.
 */
import type { JsonSchema } from '../core/job/job.js';

const MAX_OPTIONAL_FIELDS = 24;
const MAX_UNION_FIELDS = 16;

/** The keywords that decide a schema's shape. Their types have been checked against the meta-schema. */
interface Node {
  type?: string | string[];
  $ref?: string;
  $defs?: Record<string, Node>;
  properties?: Record<string, Node>;
  required?: string[];
  additionalProperties?: boolean | Node;
  patternProperties?: object;
  items?: Node;
  anyOf?: Node[];
  oneOf?: Node[];
  allOf?: Node[];
  enum?: unknown[];
  const?: unknown;
}

interface Place {
  node: Node;
  /** Such as `companies[].name`. */
  path: string;
  isRecursive?: boolean;
}

export function sentSchemaProblem(schema: JsonSchema): string | undefined {
  const root = schema as Node;
  const optional: string[] = [];
  const unions: string[] = [];
  for (const { node, path, isRecursive } of placesIn(root)) {
    const problem = isRecursive
      ? 'refers to itself, and the API takes no recursion. Write out a fixed number of levels'
      : problemOf(node, root);
    if (problem) return `${path ? `has a field "${path}" that ` : ''}${problem}`;
    for (const [name, field] of Object.entries(node.properties ?? {})) {
      if (!node.required?.includes(name)) optional.push(fieldPath(path, name));
      if (field.anyOf ?? field.oneOf ?? Array.isArray(field.type)) unions.push(fieldPath(path, name));
    }
  }
  return (
    excess(optional, MAX_OPTIONAL_FIELDS, 'optional fields', 'List more of them under "required"') ??
    excess(unions, MAX_UNION_FIELDS, 'fields that allow null or several types', 'Give more of them one type')
  );
}

/** Every part that is sent as a schema. A definition is visited once, where it is first used. */
function* placesIn(root: Node): Generator<Place> {
  const seen = new Set<Node>();
  function* visit(node: Node, path: string, ancestors: Node[]): Generator<Place> {
    if (ancestors.includes(node)) yield { node, path, isRecursive: true };
    if (seen.has(node)) return;
    seen.add(node);
    yield { node, path };
    const inside = [...ancestors, node];
    const target = targetOf(node, root);
    for (const part of target ? [target] : branchesOf(node)) yield* visit(part, path, inside);
    for (const [name, field] of Object.entries(node.properties ?? {}))
      yield* visit(field, fieldPath(path, name), inside);
    if (node.type === 'array' && node.items !== undefined) yield* visit(node.items, `${path}[]`, inside);
  }
  yield* visit(root, '', []);
}

function problemOf(node: Node, root: Node): string | undefined {
  if (node.$ref !== undefined) {
    if (!targetOf(node, root))
      return `refers to ${node.$ref}, which is not sent. Put it under "$defs" at the top, and refer to #/$defs/NAME`;
    return (
      node.properties && 'has properties beside "$ref", which are not sent. Move them into the definition'
    );
  }
  const hasLiterals = node.enum !== undefined || node.const !== undefined;
  if (node.type === undefined && !hasLiterals && branchesOf(node).length === 0) return 'needs a "type"';
  if ((node.allOf ?? []).filter((part) => isObject(targetOf(part, root) ?? part)).length > 1)
    return 'joins objects with "allOf", and each would forbid the fields of the others. Write them as one object';
  if (node.allOf?.some(({ $ref }) => $ref !== undefined))
    return 'has "$ref" inside "allOf", which the API refuses. Put "$ref" in the place of "allOf"';
  if (branchesOf(node).length > 0 && (node.type === 'object' || node.properties))
    return 'has "anyOf", "oneOf" or "allOf" on an object, which the API refuses. Remove it, or make a field of it in which each choice is a whole object';
  if (!isObject(node)) return undefined;

  const names = Object.keys(node.properties ?? {});
  const { additionalProperties: others = true } = node;
  const describesOthers = typeof others === 'object' && Object.keys(others).length > 0;
  if (describesOthers || node.patternProperties || (names.length === 0 && others !== false))
    return 'is an object with free keys, and the API writes only those under "properties". Name them, or use a list of { key, value } objects';
  const unlisted = node.required?.find((name) => !names.includes(name));
  return unlisted && `requires "${unlisted}", which is not under its "properties"`;
}

function targetOf({ $ref }: Node, root: Node): Node | undefined {
  if ($ref === '#') return root;
  const name = /^#\/\$defs\/([^/]+)$/.exec($ref ?? '')?.[1];
  return name === undefined ? undefined : root.$defs?.[decodeURIComponent(name)];
}

function branchesOf(node: Node): Node[] {
  return node.anyOf ?? node.oneOf ?? node.allOf ?? [];
}

function isObject({ type }: Node): boolean {
  return [type].flat().includes('object');
}

function fieldPath(parent: string, name: string): string {
  return parent ? `${parent}.${name}` : name;
}

function excess(fields: string[], most: number, kind: string, advice: string): string | undefined {
  const first = fields[most];
  return (
    first &&
    `has ${fields.length} ${kind}, and the API takes ${most} ("${first}" is the first too many). ${advice}`
  );
}
