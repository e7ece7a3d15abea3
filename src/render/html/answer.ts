/** An answer as HTML, in which each reference opens the passages that its claim cites. */
import type { Claim } from '../../core/job/claims.js';
import type { RunResult } from '../../core/job/result.js';
import { excerpt } from '../../core/text.js';
import { passageUrl, webUrl } from '../links.js';
import { type Labeller, labeller, markOf, sourceList } from '../markdown/answer.js';
import { claimsIn, uncitedOf } from '../support.js';
import { directionOf } from './direction.js';
import { VERDICT_TONES } from './format.js';
import { placeholder, renderMarkdown } from './markdown.js';
import { figuresIn, markStretch } from './stretches.js';
import { render } from './templates.js';

/** A tool can return a whole book as one passage, and every claim can cite it. */
const LONGEST_QUOTE = 2000;

/** `markdown` is the result's own. `anchor` makes ids that no other job on the page has. */
export function answerHtml(markdown: string, result: RunResult, anchor: string): string {
  const claims = claimsIn(result);
  const labelOf = labeller(result.sources);
  const list = sourceList(result.sources);
  const body = list && markdown.endsWith(list) ? markdown.slice(0, -list.length) : markdown;
  // Uncited figures are marked only if the answer cites something. Otherwise every figure would be marked.
  const figures = figuresIn(claims.length > 0 ? uncitedOf(result) : []);
  const prose = renderMarkdown(withPlaceholders(body, claims, labelOf), (before, index = -1) => {
    const claim = claims[index];
    const marked = markStretch(before, claim, figures);
    return claim ? marked + referenceHtml(claim, `${anchor}-claim-${index + 1}`, labelOf) : marked;
  });
  const sources = result.sources.map(({ url, title, cited }) => ({
    href: webUrl(url),
    title: excerpt(title, 200),
    cited,
  }));
  return prose + render('sources', { sources, hasClaims: claims.length > 0, hasUncited: figures.size > 0 });
}

/**
 * Replaces each claim's reference by a placeholder. References come in the order of the claims, each after its claim's
 * text.
 */
function withPlaceholders(markdown: string, claims: Claim[], labelOf: Labeller): string {
  let replaced = '';
  let copied = 0;
  let read = 0;
  for (const [index, claim] of claims.entries()) {
    const mark = markOf(claim, labelOf);
    // The search starts after the claim, to skip text that only looks like a reference, such as `list[1]`.
    const start = markdown.indexOf(claim.text, read);
    const behind = start < 0 ? -1 : markdown.indexOf(mark, Math.max(copied, start + claim.text.length));
    const at = behind < 0 ? markdown.indexOf(mark, copied) : behind;
    if (at < 0) continue;
    read = behind < 0 ? at : start + claim.text.length;
    replaced += markdown.slice(copied, at) + placeholder(index);
    copied = at + mark.length;
  }
  return replaced + markdown.slice(copied);
}

function referenceHtml({ evidence, verdict, note, passage }: Claim, id: string, labelOf: Labeller): string {
  const quoted = (text: string): object => ({
    text: excerpt(text, LONGEST_QUOTE),
    dir: directionOf(text.slice(0, LONGEST_QUOTE)),
  });
  return render('reference', {
    id,
    verdict,
    note,
    labels: [...new Set(evidence.map(labelOf))],
    tone: verdict && VERDICT_TONES[verdict],
    passage: passage && quoted(passage),
    evidence: evidence.map((each) => ({
      label: labelOf(each),
      title: excerpt(each.title, 200),
      href: passageUrl(each),
      quote: quoted(each.quote),
    })),
  }).replaceAll('\n', '');
}
