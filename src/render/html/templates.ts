import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Eta } from 'eta';
import { escapeHtml } from './markdown.js';

const eta = new Eta({
  views: fileURLToPath(new URL('templates', import.meta.url)),
  cache: true,
  escapeFunction: (value) => escapeHtml(String(value)),
});

export function render(template: string, data: object): string {
  return eta.render(template, data);
}

/** What every page carries inline, and the policy that allows only that. */
export const ASSETS = {
  style: asset('page.css', 'jobs.css', 'answer.css', 'changes.css'),
  script: asset('jobs-table.js'),
};

function asset(...names: string[]): { text: string; hash: string } {
  // A browser takes the hash after turning CRLF into LF.
  const text = names
    .map((name) => readFileSync(new URL(`assets/${name}`, import.meta.url), 'utf8'))
    .join('\n')
    .replaceAll('\r\n', '\n');
  return { text, hash: createHash('sha256').update(text).digest('base64') };
}
