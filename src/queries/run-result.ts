/** Puts a stored outcome together with the text in the run's log. */
import { textAfterTools } from '../core/conversation/blocks.js';
import type { Claim } from '../core/job/claims.js';
import { branchesOf, deepReportOf } from '../core/job/deep.js';
import type { Outcome, RunResult } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { joinPassages, plainText } from '../core/conversation/transcript.js';
import { citedTextsOf, sourcesOf } from '../evidence/claims.js';
import { writeUpOf } from '../evidence/shown-text.js';
import { uncitedIn } from '../evidence/uncited.js';
import { parseOutput } from '../jobs/output-schema.js';
import { toMarkdown } from '../render/markdown.js';
import { additionsOf } from '../tasks/index.js';
import { warningsOf } from './warnings.js';

const REFUSED = 'The model declined this request. It was not retried. Its input is kept for review';

export function resultOf(run: RunState, outcome: Outcome, additions = additionsOf(run)): RunResult {
  const { verdicts, warnings = [], ...added } = additions;
  const passages = citedTextsOf(run, outcome.status);
  const placed = passages.flatMap(({ claims }) => claims);
  for (const [index, claim] of placed.entries()) Object.assign(claim, verdicts?.[index]);
  const claims = placed.map(({ end, ...claim }): Claim => claim);
  const sources = sourcesOf(run, claims);
  const shown = joinPassages(passages.map(({ text }) => text));
  const report = deepReportOf(run);
  // A report ends with our own list of what it does not cover.
  const uncited = uncitedIn(report?.notCovered.length ? passages.slice(0, -1) : passages);
  const { parent } = run.header ?? {};
  const findings = {
    ...(parent && { parent: parent.id }),
    ...(report && { branches: branchesOf(run, 'interrupted').map(({ round, ...branch }) => branch) }),
    sources,
    files: run.conversation.files.map(({ name, bytes }) => ({ name, bytes })),
    warnings: [...warningsOf(run, outcome, claims), ...(report?.warnings ?? []), ...warnings],
  };

  if (outcome.status === 'refused') {
    return { ...outcome, message: `${REFUSED}: longhaul show ${run.id}`, ...findings };
  }
  if (outcome.status === 'completed') {
    const { earlier, answer } = run.conversation.transcript;
    const { outputSchema } = run.job;
    const json = report?.json ?? textAfterTools(run.conversation.segments.at(-1)?.message.content ?? []);
    return {
      ...outcome,
      answer: report ? shown : plainText(answer),
      text: report ? shown : joinPassages([...earlier, answer].map(plainText)),
      markdown: toMarkdown(passages, sources),
      claims,
      uncited,
      output: outputSchema ? parseOutput(outputSchema, json) : undefined,
      ...findings,
      ...added,
    };
  }

  const partial = {
    partial: shown,
    partialMarkdown: toMarkdown(passages, sources),
    claims,
    uncited,
    ...((writeUpOf(run) ?? (run.execution?.wrapUp && report?.writer)) !== undefined && {
      writeUp: true as const,
    }),
  };
  if (outcome.status !== 'needs_approval') return { ...outcome, ...partial, ...findings };
  return { ...outcome, pending: report?.pending ?? run.conversation.pendingCalls, ...partial, ...findings };
}
