/** `{{name}}` in a job's prompt and in the paths of its attachments. */
import { dirname, resolve, sep } from 'node:path';
import { LonghaulError } from '../core/errors.js';
import { excerpt, isBlank } from '../core/text.js';

const PLACEHOLDER = /\{\{([^{}\n]{1,200})\}\}/g;

/** One pass, so a value that looks like a placeholder stays text. */
export function fillPrompt(prompt: string, vars: Record<string, string> | undefined, date: string): string {
  return prompt.replace(PLACEHOLDER, (placeholder, name: string) => {
    if (looseName(name) === 'date') return date;
    return valueOf(name, vars ?? {}) ?? (vars && mayBeBlank(name) ? '' : placeholder);
  });
}

/**
 * Fills a path from the first of `sources` that has each name. Undefined if a `{{name?}}` in it is blank. A placeholder
 * that no source has stays, because it may be part of a file's name.
 */
export function fillPath(path: string, sources: Record<string, string>[], where: string): string | undefined {
  const valueFor = (name: string): string | undefined =>
    sources.map((values) => valueOf(name, values)).find((value) => value !== undefined);
  const blank = placeholdersIn(path).find((name) =>
    isBlank(valueFor(name) ?? (mayBeBlank(name) ? '' : name)),
  );
  if (blank !== undefined && mayBeBlank(blank)) return undefined;
  if (blank !== undefined)
    throw new LonghaulError(
      `${where}: the attachment's {{${blank}}} has no value. To allow a blank, write {{${blank}?}}.`,
    );

  const template = resolve(path);
  const filled = resolve(
    template.replace(PLACEHOLDER, (placeholder, name: string) => valueFor(name) ?? placeholder),
  );
  if (filled === template) return path;
  const folder = dirname(`${template.slice(0, template.search(PLACEHOLDER))}x`);
  if (filled.startsWith(folder.endsWith(sep) ? folder : folder + sep)) return filled;
  throw new LonghaulError(
    `${where}: a cell leads the attachment out of ${folder}, to ${excerpt(filled, 200)}.`,
  );
}

/** The names in a prompt's placeholders, as written, without `date`. */
export function variablesIn(prompt: string): string[] {
  return placeholdersIn(prompt).filter((name) => looseName(name) !== 'date');
}

export function placeholdersIn(prompt: string): string[] {
  return Array.from(prompt.matchAll(PLACEHOLDER), ([, name = '']) => name.trim());
}

/** A name without its case, spaces and punctuation, so that `Max cost (USD)` is `maxCostUsd`. */
export function looseName(name: string): string {
  return name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\p{P}\p{Z}\p{C}]/gu, '');
}

export function mayBeBlank(name: string): boolean {
  return /[?？]\s*$/.test(name);
}

export function valueOf(name: string, vars: Record<string, string>): string | undefined {
  if (Object.hasOwn(vars, name.trim())) return vars[name.trim()];
  return Object.entries(vars).find(([key]) => looseName(key) === looseName(name))?.[1];
}
