/** The demo's side runs: reading and checking, cells and comparisons, and the planning and writing of a deep run. */
import { blocks } from './blocks.js';
import { demoListStep } from './demo-list.js';
import { cellsFor, comparisonFor, json, tagsIn } from './demo-tables.js';
import { NOTICE, pageText } from './demo-world.js';
import type { Schema } from './schema-example.js';
import type { Block, Reply, SimulatedRequest } from './types.js';

interface SearchResult {
  type: string;
  source: string;
  title: string;
  content: { text: string }[];
}

const PLAN = ['What capacity do the makers have?', 'Who leads them?', 'How many staff do they have?'];
const GAP = 'How much funding has each raised?';

export function demoSideRun(request: SimulatedRequest): Reply | undefined {
  const { prompt, body } = request;
  const forList = demoListStep(request);
  if (forList) return forList;
  const url = /^Fetch (\S+)$/.exec(prompt)?.[1];
  if (url !== undefined)
    return { content: [blocks.fetch(url, { text: pageText(url) }), blocks.text('done')] };

  const { properties = {} } = (body.output_config?.format?.schema ?? {}) as Schema;
  if ('verdicts' in properties && prompt.includes('<claim ')) return json({ verdicts: verdictsOn(prompt) });
  if ('cells' in properties && prompt.includes('<column ')) return json(cellsFor(prompt));
  if ('changed' in properties && prompt.includes('<earlier_answer>')) return json(comparisonFor(prompt));
  if ('questions' in properties && prompt.startsWith('<task>'))
    return json({ questions: questionsFor(prompt) });

  const opening = body.messages[0]?.content ?? [];
  const results = (Array.isArray(opening) ? (opening as SearchResult[]) : []).filter(
    ({ type }) => type === 'search_result',
  );
  return results.length > 0 ? { content: report(results, prompt), delayMs: 35 } : undefined;
}

/** The line of its sources that shares most words with a claim decides it, by whether their numbers agree. */
function verdictsOn(prompt: string): object[] {
  const sources = tagsIn(prompt, 'source');
  return tagsIn(prompt, 'claim').map(({ text, attributes }, index) => {
    const lines = (attributes.sources ?? '')
      .split(',')
      .flatMap((number) => sources[Number(number) - 1]?.text.split('\n') ?? []);
    // A company's name stands on every one of its pages, so only numbers and words in lower case count.
    const words = text.split(/[ .]/).filter((word) => /^[a-z\d]{3}|^\d/.test(word));
    const shared = (line: string): number => words.filter((word) => line.includes(word)).length;
    const [quote = ''] = lines.toSorted((a, b) => shared(b) - shared(a));
    const agrees = numbersOf(text).every((number) => numbersOf(quote).includes(number));
    return { claim: index + 1, verdict: agrees ? 'supported' : 'contradicted', quote };
  });
}

function numbersOf(text: string): string[] {
  return text.replaceAll(',', '').match(/\d+/g) ?? [];
}

function questionsFor(prompt: string): string[] {
  if (prompt.includes('<notes ')) return prompt.includes(`on="${GAP}`) ? [] : [GAP];
  const most = Number(/at most (\d+)/.exec(prompt.slice(-40))?.[1] ?? 3);
  return (prompt.includes('<rejected_plan>') ? PLAN.toReversed().slice(0, 2) : PLAN).slice(0, most);
}

/** Repeats the statement that the prompt gives for each quote. */
function report(results: SearchResult[], prompt: string): Block[] {
  const findings = results.flatMap(({ source: url, title, content }, searchResult) => {
    const quote = content[0]?.text ?? '';
    const [, after = ''] = prompt.split(`Quote from ${url}: ${quote}\nStatement: `);
    const text = after.split('\n')[0] || quote;
    return [blocks.text('\n- '), blocks.text(text, [{ url, title, quote, searchResult }])];
  });
  return [blocks.text(`${NOTICE}\n\nTaken together, the research found this:\n`), ...findings];
}
