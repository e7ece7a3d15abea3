/** The demo's side runs: reading and checking, and the planning and writing of a deep run. */
import { blocks } from './blocks.js';
import { CLAIMS, NOTICE, PAGE_TEXTS } from './demo-pages.js';
import type { Schema } from './schema-example.js';
import type { Block, Reply, SimulatedRequest } from './types.js';

interface SearchResult {
  type: string;
  source: string;
  title: string;
  content: { text: string }[];
}

export function demoSideRun({ prompt, body }: SimulatedRequest): Reply | undefined {
  const url = /^Fetch (\S+)$/.exec(prompt)?.[1];
  if (url !== undefined)
    return { content: [blocks.fetch(url, { text: PAGE_TEXTS[url] }), blocks.text('done')] };

  const { properties = {} } = (body.output_config?.format?.schema ?? {}) as Schema;
  if ('verdicts' in properties && prompt.includes('<claim ')) return json({ verdicts: verdictsOn(prompt) });
  if ('questions' in properties && prompt.startsWith('<task>'))
    return json({ questions: questionsFor(prompt) });

  const opening = body.messages[0]?.content ?? [];
  const results = (Array.isArray(opening) ? (opening as SearchResult[]) : []).filter(
    ({ type }) => type === 'search_result',
  );
  return results.length > 0 ? { content: report(results), delayMs: 35 } : undefined;
}

function verdictsOn(prompt: string): object[] {
  return Array.from(prompt.matchAll(/<claim [^>]*>\n(.*)\n/g), ([, text], index) => {
    const known = CLAIMS.find((claim) => claim.text === text);
    return {
      claim: index + 1,
      verdict: known?.verdict ?? 'unsupported',
      quote: known?.passage ?? known?.cites.quote ?? '',
    };
  });
}

function questionsFor(prompt: string): string[] {
  const looks = prompt.match(/<notes /g)?.length ?? 0;
  if (looks > 0)
    return prompt.includes('on="Why do') ? [] : ['Why do the sources disagree on the rate of adoption?'];
  const questions = ['Which rules changed this year?', 'How far has adoption come?', 'What holds it back?'];
  const most = Number(/at most (\d+)/.exec(prompt.slice(-40))?.[1] ?? 3);
  return (prompt.includes('<rejected_plan>') ? questions.toReversed().slice(0, 2) : questions).slice(0, most);
}

function report(results: SearchResult[]): Block[] {
  const findings = results.flatMap(({ source: url, title, content }, searchResult) => {
    const quote = content[0]?.text ?? '';
    const text = CLAIMS.find(({ cites }) => cites.quote === quote)?.text ?? quote;
    return [blocks.text('\n- '), blocks.text(text, [{ url, title, quote, searchResult }])];
  });
  return [blocks.text(`${NOTICE}\n\nTaken together, the research found this:\n`), ...findings];
}

function json(value: object): Reply {
  return { content: [blocks.text(JSON.stringify(value))] };
}
