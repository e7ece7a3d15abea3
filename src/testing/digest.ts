import { createHash, randomUUID } from 'node:crypto';

export function hash(...parts: string[]): string {
  return createHash('sha1').update(parts.join('\n')).digest('hex');
}

export function randomId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '').slice(-16)}`;
}

/** Equal for values that the API reads alike: key order, cache marks and empty fields make no difference. */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return `${value.length}:${value}`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  let fields = '';
  for (const key of Object.keys(value).sort()) {
    const field = (value as Record<string, unknown>)[key];
    const empty = field === null || field === undefined || (Array.isArray(field) && field.length === 0);
    if (!empty && key !== 'cache_control') fields += `${key}=${canonical(field)},`;
  }
  return `{${fields}}`;
}

/** For the places where key order does count. */
export function orderedJson(value: unknown): string {
  return JSON.stringify(value ?? null, (key, field: unknown) =>
    key === 'cache_control' ? undefined : field,
  );
}

export function tokensIn(text: string): number {
  return Math.ceil(text.length / 4);
}
