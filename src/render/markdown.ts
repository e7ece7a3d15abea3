import type { Source } from '../core/result.js';
import { escapeMarkdown, excerpt } from '../core/text.js';
import { joinPassages, type Passage } from '../core/transcript.js';

/** The text with a numbered link after each cited span, then the list of sources. */
export function toMarkdown(passages: readonly Passage[], sources: Source[]): string {
  const numbers = new Map(sources.map(({ url }, index) => [url, index + 1]));
  const cite = (url: string): string => link(`[${numbers.get(url) ?? '?'}]`, url);
  const body = joinPassages(
    passages.map((spans) =>
      spans
        .map(({ text, cites }) => {
          const words = text.trimEnd();
          // Without the space, a sentence that ends in "!" would turn the link into an image.
          const gap = cites.length > 0 && /[!\\\]]$/.test(words) ? ' ' : '';
          return words + gap + cites.map(cite).join('') + text.slice(words.length);
        })
        .join(''),
    ),
  ).trim();
  if (sources.length === 0) return body;
  const list = sources.map(
    ({ url, title }, index) => `${index + 1}. ${link(escapeMarkdown(excerpt(title, 200)), url)}`,
  );
  return joinPassages([body, `## Sources\n\n${list.join('\n')}`]);
}

/** Only web addresses become links. */
function link(label: string, url: string): string {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) return label;
  return `[${label}](<${new URL(url).href.replaceAll('\\', '%5C')}>)`;
}
