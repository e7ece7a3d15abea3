import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Eta } from 'eta';
import { directionOf } from './direction.js';
import { escapeHtml, proseHtml } from './markdown.js';

/** Every template has these functions. Each returns HTML in which its text stays text. */
class Templates extends Eta {
  /** Text from outside, in its own direction. */
  bdi = (text: string): string => {
    const direction = directionOf(text);
    return `<bdi dir="${direction}">${direction === 'rtl' ? escapeHtml(text) : proseHtml(text)}</bdi>`;
  };

  /** A sentence of Longhaul's own, which may quote text from outside. */
  prose = proseHtml;

  /** Text from outside as a link, if there is an address. Other sites open in a new tab. */
  link = (text: string, href?: string): string => {
    if (!href) return this.bdi(text);
    const target = href.startsWith('http') ? ' target="_blank" rel="noreferrer"' : '';
    return `<a href="${escapeHtml(href)}"${target}>${this.bdi(text)}</a>`;
  };
}

const eta = new Templates({
  functionHeader: 'const { bdi, link, prose } = this;',
  views: fileURLToPath(new URL('templates', import.meta.url)),
  cache: true,
  escapeFunction: (value) => escapeHtml(String(value)),
});

export function render(template: string, data: object): string {
  return eta.render(template, data);
}

/** What every page carries inline, and the policy that allows only that. */
export const ASSETS = {
  style: asset('page.css', 'table.css', 'job.css', 'answer.css'),
  script: asset('table.js'),
};

function asset(...names: string[]): { text: string; hash: string } {
  // A browser takes the hash after turning CRLF into LF.
  const text = names
    .map((name) => readFileSync(new URL(`assets/${name}`, import.meta.url), 'utf8'))
    .join('\n')
    .replaceAll('\r\n', '\n');
  return { text, hash: createHash('sha256').update(text).digest('base64') };
}
