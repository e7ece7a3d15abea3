/** A result's sources and claims, as `show` prints them. */
import type { Source } from '../../core/job/claims.js';
import type { RunResult } from '../../core/job/result.js';
import { excerpt } from '../../core/text.js';
import { labeller } from '../../render/markdown/answer.js';
import { claimsIn, supportOf, uncitedOf } from '../../render/support.js';

export function sourceLines(sources: (Source & { cited?: boolean })[]): string[] {
  return sources.map(
    ({ url, title, cited }, index) =>
      `${index + 1}. ${excerpt(title, 100)}  ${excerpt(url, 2000)}${cited === false ? '  (consulted, not cited)' : ''}`,
  );
}

export function evidenceLines(result: RunResult): (string | undefined)[] {
  const labelOf = labeller(result.sources);
  const claims = claimsIn(result).flatMap(({ text, evidence, verdict, passage, note }, index) => [
    `${index + 1}. ${oneLine(text)}`,
    ...evidence.map((each) => `   ${labelOf(each)} "${oneLine(each.quote)}"`),
    verdict
      ? `   ${verdict}${passage ? ` by "${oneLine(passage)}"` : ''}${note ? `: ${oneLine(note)}` : ''}`
      : undefined,
  ]);
  const uncited = uncitedOf(result).map((sentence) => `Uncited: ${oneLine(sentence)}`);
  return [supportOf(result), ...claims, ...uncited];
}

function oneLine(text: string): string {
  return excerpt(text, text.length);
}
