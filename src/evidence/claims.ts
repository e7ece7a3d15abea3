/** The claims and sources of a result, derived from the run's log. */
import type { CitedText, Claim, PlacedClaim, ResultSource, Source } from '../core/job/claims.js';
import { deepReportOf } from '../core/job/deep.js';
import type { Status } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { isBlank } from '../core/text.js';
import { type Passage, plainText } from '../core/conversation/transcript.js';
import { distinct } from '../core/mapping.js';
import { sentenceBreaks } from '../core/words.js';
import { evidenceOf } from './citations.js';
import { Documents } from './documents.js';
import { shownPassages } from './shown-text.js';

export interface ClaimInContext extends Pick<Claim, 'text' | 'evidence'> {
  /** The whole sentence, list item or table row of which the claim is a part. It may equal `text`. */
  context: string;
}

/** How far to look for each end of a sentence. */
const CONTEXT_REACH = 400;

/** In the order of the result's `claims`. A run that has not ended is read as if it had completed. */
export function claimsOf(
  run: RunState,
  status: Status = run.result?.outcome.status ?? 'completed',
): ClaimInContext[] {
  return citedTextsOf(run, status).flatMap(({ text: whole, claims }) =>
    claims.map(({ text, evidence, end }) => ({
      text,
      evidence,
      context: sentenceAround(whole, end - text.length, end),
    })),
  );
}

export function citedTextsOf(run: RunState, status = run.result?.outcome.status): CitedText[] {
  const report = deepReportOf(run);
  // A copy, because a result adds its verdicts to the claims.
  if (report) return status === 'refused' ? [] : structuredClone(report.passages);
  const documents = new Documents(run);
  return shownPassages(run, status).map((passage) => citedText(passage, documents));
}

/** One entry a URL. A run of format 1 keeps the numbers that it has always had. */
export function sourcesOf(run: RunState, claims: Pick<Claim, 'evidence'>[]): ResultSource[] {
  const cited = claims.flatMap(({ evidence }) =>
    evidence.flatMap(({ url, title }) => (url === null ? [] : { url, title })),
  );
  const appeared = [...run.conversation.transcript.sources.values()];
  const ordered =
    run.job.references === 'reading_order'
      ? // The transcript takes every title that it cannot place for an attachment's.
        [...cited, ...appeared.filter(({ url }) => !url.startsWith('attachment:'))]
      : [...appeared, ...cited];
  const citedUrls = new Set(cited.map(({ url }) => url));
  return distinct<Source>(ordered, ({ url }) => url).map((source) => ({
    ...source,
    cited: citedUrls.has(source.url),
  }));
}

function citedText(passage: Passage, documents: Documents): CitedText {
  const claims: PlacedClaim[] = [];
  let offset = 0;
  for (const { text, citations } of passage) {
    // A span is blank when it only repeated the text before a cut. What it cites belongs to that text.
    if (!isBlank(text))
      claims.push({ text: text.trim(), evidence: [], verdict: null, end: offset + text.trimEnd().length });
    claims.at(-1)?.evidence.push(...citations.map((citation) => evidenceOf(citation, documents)));
    offset += text.length;
  }
  return {
    text: plainText(passage),
    claims: claims
      .filter(({ evidence }) => evidence.length > 0)
      .map((claim) => ({ ...claim, evidence: distinct(claim.evidence) })),
  };
}

function sentenceAround(text: string, start: number, end: number): string {
  const from = Math.max(0, start - CONTEXT_REACH);
  const nearby = text.slice(from, end + CONTEXT_REACH);
  const breaks = sentenceBreaks(nearby);
  return nearby
    .slice(
      breaks.findLast((at) => at <= start - from),
      breaks.find((at) => at >= end - from),
    )
    .trim()
    .toWellFormed();
}
