/**
 * Passes findings from one run to another. Quotes are sent as search results, so that the next run cites the original
 * pages.
 */
import type { BetaSearchResultBlockParam } from '@anthropic-ai/sdk/resources/beta';
import type { Evidence } from '../../core/job/claims.js';
import type { FrozenJob, PinnedJob } from '../../core/job/job.js';
import { briefOf } from '../../core/job/house-rules.js';
import { questionOf } from '../../core/job/question.js';
import type { Findings } from '../../core/job/research.js';
import type { RunState } from '../../core/log/run-state.js';
import { isBlank } from '../../core/text.js';
import { joinPassages } from '../../core/conversation/transcript.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { statementLine, writePrompt } from './prompts.js';

/** About 100,000 tokens, which leaves room to answer in any context window. */
const PART_BYTES = 400_000;

export function notesOf(subject: string, run: RunState): Findings {
  const passages = citedTextsOf(run);
  return {
    runId: run.id,
    subject,
    text: joinPassages(passages.map(({ text }) => text)),
    evidence: passages
      .flatMap(({ claims }) => claims)
      .flatMap(({ text, evidence }) => evidence.map((each) => ({ ...each, statement: text }))),
  };
}

/** A job with no tools, which answers the run's question from these notes. */
export function answeringJob(
  parent: FrozenJob,
  given: { rules: string; notes: Findings[]; notCovered: string[] },
): PinnedJob {
  const { rules, notes, notCovered } = given;
  const text = writePrompt(questionOf(parent), notes, notCovered);
  return {
    model: parent.params.model,
    maxTokens: parent.params.max_tokens,
    system: `${rules}\n\n${briefOf(parent)}`.trimEnd(),
    messages: [{ role: 'user', content: [...searchResultsOf(notes), { type: 'text', text }] }],
    serverTools: [],
    tools: [],
    cache: 'none',
  };
}

/** The API cites whole blocks and joins their text. This finds the quotes again, with their page numbers. */
export function originalEvidence(cited: Evidence, notes: Findings[]): Evidence[] {
  const given = quotesBySource(notes).get(cited.url ?? '') ?? [];
  const exact = given.filter(({ quote }) => quote === cited.quote);
  const found = exact.length > 0 ? exact : given.filter(({ quote }) => cited.quote.includes(quote));
  return found.length > 0 ? found : [cited];
}

/** Packs notes into parts, in order. Notes that are larger than a part are split, so nothing is left out. */
export function inParts(notes: Findings[], room = PART_BYTES): Findings[][] {
  const parts: Findings[][] = [];
  let used = Infinity;
  for (const piece of notes.flatMap((each) => split(each, room))) {
    const size = sizeOf(piece);
    if (used + size > room) {
      parts.push([]);
      used = 0;
    }
    parts.at(-1)?.push(piece);
    used += size;
  }
  return parts;
}

function split(notes: Findings, room: number): Findings[] {
  const { text, evidence } = notes;
  if (sizeOf(notes) <= room) return [notes];
  const [characters, half] = [Array.from(text), Math.ceil(evidence.length / 2)];
  const middle = Math.ceil(characters.length / 2);
  if (characters.length < 2 && evidence.length < 2) return [notes];
  return [
    { ...notes, text: characters.slice(0, middle).join(''), evidence: evidence.slice(0, half) },
    { ...notes, text: characters.slice(middle).join(''), evidence: evidence.slice(half) },
  ].flatMap((each) => split(each, room));
}

function sizeOf({ subject, text, evidence }: Findings): number {
  // Bytes follow tokens more closely than characters do, outside the Latin alphabet.
  return Buffer.byteLength(
    subject +
      text +
      evidence.map((each) => `${each.url ?? ''}${each.title}${each.quote}${statementLine(each)}`).join(''),
  );
}

/** One block a source, with each of its quotes once, however many branches found it. */
function searchResultsOf(notes: Findings[]): BetaSearchResultBlockParam[] {
  return [...quotesBySource(notes)].map(([source, quotes]) => ({
    type: 'search_result',
    source,
    title: quotes[0]?.title || source,
    content: quotes.map(({ quote }) => ({ type: 'text', text: quote })),
    citations: { enabled: true },
  }));
}

function quotesBySource(notes: Findings[]): Map<string, Evidence[]> {
  const sources = new Map<string, Evidence[]>();
  for (const { statement, ...evidence } of notes.flatMap((each) => each.evidence)) {
    const { url, quote } = evidence;
    if (url === null || isBlank(quote)) continue;
    const quotes = sources.get(url) ?? [];
    if (!quotes.some((known) => known.quote === quote)) quotes.push(evidence);
    sources.set(url, quotes);
  }
  return sources;
}
