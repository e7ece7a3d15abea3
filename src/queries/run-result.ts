/** Puts a stored outcome together with the text in the run's log. */
import type { CitedText, Claim } from '../core/job/claims.js';
import { branchesOf, deepReportOf } from '../core/job/deep.js';
import type { Outcome, RunResult } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { joinPassages, plainText } from '../core/conversation/transcript.js';
import { citedTextsOf, sourcesOf } from '../evidence/claims.js';
import { writeUpOf } from '../evidence/shown-text.js';
import { uncitedIn } from '../evidence/uncited.js';
import { parseOutput } from '../jobs/output-schema.js';
import { foundListOf } from '../tasks/find/list.js';
import { additionsOf } from '../tasks/index.js';
import { notesOf } from './run-notes.js';

type WithoutWords<Result> = Result extends unknown
  ? Omit<Result, 'warnings' | 'markdown' | 'partialMarkdown' | 'message'>
  : never;

/** A result without its words, and with the text that its Markdown is made from. */
export type ResultData = WithoutWords<RunResult> & { passages: CitedText[] };

export function resultOf(run: RunState, outcome: Outcome, additions = additionsOf(run)): ResultData {
  const { verdicts, notes = [], ...added } = additions;
  const passages = citedTextsOf(run, outcome.status);
  const placed = passages.flatMap(({ claims }) => claims);
  for (const [index, claim] of placed.entries()) Object.assign(claim, verdicts?.[index]);
  const claims = placed.map(({ end, ...claim }): Claim => claim);
  const sources = sourcesOf(run, claims);
  const shown = joinPassages(passages.map(({ text }) => text));
  const report = deepReportOf(run);
  const list = foundListOf(run, outcome, claims);
  // A report ends with our own list of what it does not cover, and a found list has only our words outside its claims.
  const uncited = list ? [] : uncitedIn(report?.notCovered.length ? passages.slice(0, -1) : passages);
  const { parent } = run.header ?? {};
  const findings = {
    ...(parent && { parent: parent.id }),
    ...(report && { branches: branchesOf(run, 'interrupted').map(({ round, ...branch }) => branch) }),
    ...list,
    sources,
    files: run.conversation.files.map(({ name, bytes }) => ({ name, bytes })),
    notes: [...notesOf(run, outcome, claims), ...(report?.notes ?? []), ...notes],
    passages,
  };

  if (outcome.status === 'refused') return { ...outcome, ...findings };
  if (outcome.status === 'completed') {
    const { earlier, answer } = run.conversation.transcript;
    const { outputSchema } = run.job;
    const json = report?.json ?? run.conversation.lastText;
    return {
      ...outcome,
      answer: report || run.job.answerParts ? shown : plainText(answer),
      text: report ? shown : joinPassages([...earlier, answer].map(plainText)),
      claims,
      uncited,
      output: outputSchema ? parseOutput(outputSchema, json) : undefined,
      ...findings,
      ...added,
    };
  }

  const hasWriteUp = (writeUpOf(run) ?? (run.execution?.wrapUp && report?.writer)) !== undefined;
  const partial = { partial: shown, claims, uncited, ...(hasWriteUp && { writeUp: true as const }) };
  if (outcome.status !== 'needs_approval') return { ...outcome, ...partial, ...findings };
  return { ...outcome, pending: report?.pending ?? run.conversation.pendingCalls, ...partial, ...findings };
}
