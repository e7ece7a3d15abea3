/** An answer as Markdown, with its references, sources, cells and evidence. */
import type { CitedText, Claim, Evidence, ResultSource, Source } from '../../core/job/claims.js';
import { cellCaveat, cellText } from '../../core/job/columns.js';
import type { CompletedResult, RunResult } from '../../core/job/result.js';
import { escapeMarkdown, excerpt } from '../../core/text.js';
import { joinPassages } from '../../core/conversation/transcript.js';
import { pageUrl, passageUrl, webUrl } from '../links.js';
import { placeMarks } from './place-marks.js';
import { printable } from '../printable.js';
import { claimsIn, supportOf, uncitedOf } from '../support.js';

/** The text with numbered links after each claim, then the list of sources. */
export function toMarkdown(passages: CitedText[], sources: ResultSource[]): string {
  const labelOf = labeller(sources);
  const texts = passages.map(({ text, claims }, index) => {
    const lead = (index === 0 ? /^\s*/ : /^\n*/).exec(text)?.[0].length ?? 0;
    const marks = claims.map((claim) => ({ at: claim.end - lead, text: markOf(claim, labelOf) }));
    return placeMarks(text.slice(lead).trimEnd(), marks);
  });
  return joinPassages([joinPassages(texts).trim(), sourceList(sources)]);
}

export type Labeller = (evidence: Evidence) => string;

/** Names evidence as `[2]`, `[2, p. 31]`, or `[source unknown]`. */
export function labeller(sources: Source[]): Labeller {
  const numbers = new Map<string | null, number>(sources.map(({ url }, index) => [url, index + 1]));
  return ({ url, page }) =>
    `[${numbers.get(url) ?? 'source unknown'}${page === undefined ? '' : `, p. ${page}`}]`;
}

/** What follows a claim in the Markdown: its references, and its verdict unless that is `supported`. */
export function markOf({ evidence, verdict }: Claim, labelOf: Labeller): string {
  const references = new Set(evidence.map((each) => link(labelOf(each), pageUrl(each))));
  return [...references].join('') + (verdict && verdict !== 'supported' ? ` (${verdict})` : '');
}

export function sourceList(sources: ResultSource[]): string {
  const lines = sources.map(
    ({ url, title, cited }, index) =>
      `${index + 1}. ${link(inline(title, 200), webUrl(url))}${cited ? '' : ' (consulted, not cited)'}`,
  );
  return lines.length > 0 ? `## Sources\n\n${lines.join('\n')}` : '';
}

/** The model wrote its answer as the JSON of the output, so showing both would say it twice. */
export function answerIsOutput({ answer, output }: CompletedResult): boolean {
  try {
    return output !== undefined && JSON.parse(answer) !== undefined;
  } catch {
    return false;
  }
}

export function cellsMarkdown({ cells, sources }: CompletedResult): string {
  if (!cells) return '';
  const labelOf = labeller(sources);
  const rows = Object.entries(cells).map(([column, cell]) => {
    const references = new Set(cell.evidence.map((each) => link(labelOf(each), pageUrl(each))));
    const caveat = cellCaveat(cell) ?? (cell.corrected && 'corrected');
    const parts = [inline(cellText(cell)), [...references].join(''), caveat && `(${caveat})`];
    return `| ${inline(column)} | ${parts.filter(Boolean).join(' ')} |`;
  });
  return ['## Cells', '', '| Column | Value |', '|---|---|', ...rows].join('\n');
}

/** Each claim with its verdict and quotes, for the end of an answer's file. */
export function evidenceMarkdown(result: RunResult): string {
  const claims = claimsIn(result);
  if (claims.length === 0) return '';
  const labelOf = labeller(result.sources);
  const entries = claims.map(({ text, evidence, verdict, note, passage }, index) => {
    const number = `${index + 1}. `;
    const details = [
      ...evidence.map((each) => `${link(labelOf(each), passageUrl(each))} “${inline(each.quote)}”`),
      ...(verdict
        ? [`**${verdict}**${passage ? ` by “${inline(passage)}”` : ''}${note ? `: ${inline(note)}` : ''}`]
        : []),
    ];
    return [
      `${number}“${inline(text)}”`,
      ...details.map((line) => `${' '.repeat(number.length)}- ${line}`),
    ].join('\n');
  });
  const support = supportOf(result);
  const uncited = uncitedOf(result).map((sentence) => `- “${inline(sentence)}”`);
  return joinPassages([
    '## Evidence',
    support ? `${support}.` : '',
    entries.join('\n'),
    uncited.length > 0 ? `These statements hold a number and cite nothing:\n\n${uncited.join('\n')}` : '',
  ]);
}

export function inline(text: string, length = text.length): string {
  return escapeMarkdown(excerpt(printable(text), length));
}

export function link(label: string, url: string | undefined): string {
  return url ? `[${label}](<${url}>)` : label;
}
