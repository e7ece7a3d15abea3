/** Puts a stored outcome together with the text in the run's log. */
import { textAfterTools } from '../core/blocks.js';
import type { Claim, Outcome, PendingCall, RunResult } from '../core/result.js';
import type { RunState } from '../core/run-state.js';
import { joinPassages, plainText } from '../core/transcript.js';
import { citedTextsOf, sourcesOf } from '../evidence/claims.js';
import { writeUpOf } from '../evidence/shown-text.js';
import { parseOutput } from '../jobs/output-schema.js';
import { toMarkdown } from '../render/markdown.js';
import { additionsOf } from './additions.js';
import { warningsOf } from './warnings.js';

const REFUSED = 'The model declined this request. It was not retried. Its input is kept for review';

export function resultOf(run: RunState, outcome: Outcome, additions = additionsOf(run)): RunResult {
  const passages = citedTextsOf(run, outcome.status);
  const placed = passages.flatMap(({ claims }) => claims);
  for (const [index, claim] of placed.entries()) Object.assign(claim, additions.verdicts?.[index]);
  const claims = placed.map(({ end, ...claim }): Claim => claim);
  const sources = sourcesOf(run, claims);
  const findings = {
    sources,
    ...(additions.check && { check: additions.check }),
    files: run.files.map(({ name, bytes }) => ({ name, bytes })),
    warnings: [...warningsOf(run, outcome, claims), ...(additions.warnings ?? [])],
  };

  if (outcome.status === 'refused') {
    return { ...outcome, message: `${REFUSED}: longhaul show ${run.id}`, ...findings };
  }
  if (outcome.status === 'completed') {
    const { earlier, answer } = run.transcript;
    const { outputSchema } = run.job;
    return {
      ...outcome,
      answer: plainText(answer),
      text: joinPassages([...earlier, answer].map(plainText)),
      markdown: toMarkdown(passages, sources),
      claims,
      output: outputSchema
        ? parseOutput(outputSchema, textAfterTools(run.segments.at(-1)?.message.content ?? []))
        : undefined,
      ...findings,
    };
  }

  const partial = {
    partial: joinPassages(passages.map(({ text }) => text)),
    partialMarkdown: toMarkdown(passages, sources),
    claims,
    ...(writeUpOf(run) && { writeUp: true as const }),
  };
  if (outcome.status !== 'needs_approval') return { ...outcome, ...partial, ...findings };
  return { ...outcome, pending: pendingCalls(run), ...partial, ...findings };
}

function pendingCalls(run: RunState): PendingCall[] {
  const calls = run.conversation.at(-1)?.calls ?? [];
  return calls.filter(({ output }) => !output).map(({ block: { name, input } }) => ({ name, input }));
}
