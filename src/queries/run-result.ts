/** Puts a stored outcome together with the text in the run's log. */
import { textAfterTools, textOf } from '../core/blocks.js';
import type { Outcome, PendingCall, RunResult } from '../core/result.js';
import type { RunState } from '../core/run-state.js';
import { isBlank } from '../core/text.js';
import { joinPassages, type Passage, plainText } from '../core/transcript.js';
import { parseOutput } from '../jobs/output-schema.js';
import { toMarkdown } from '../render/markdown.js';
import { doubtAbout, warningsOf } from './warnings.js';

const REFUSED = 'The model declined this request. It was not retried. Its input is kept for review';

export function resultOf(run: RunState, outcome: Outcome): RunResult {
  const { earlier, answer } = run.transcript;
  const sources = [...run.transcript.sources.values()];
  const files = run.files.map(({ name, bytes }) => ({ name, bytes }));
  const findings = { sources, files, warnings: [...warningsOf(run, outcome)] };

  if (outcome.status === 'refused') {
    return { ...outcome, message: `${REFUSED}: longhaul show ${run.id}`, ...findings };
  }
  if (outcome.status === 'completed') {
    const all = [...earlier, answer];
    const { outputSchema } = run.job;
    return {
      ...outcome,
      answer: plainText(answer),
      text: joinPassages(all.map(plainText)),
      markdown: toMarkdown(doubtAbout(run.transcript) ? all : [answer], sources),
      output: outputSchema
        ? parseOutput(outputSchema, textAfterTools(run.segments.at(-1)?.message.content ?? []))
        : undefined,
      ...findings,
    };
  }

  const passages = writeUp(run) ?? [...earlier, [...answer, ...interruptedText(run)]];
  const partial = {
    partial: joinPassages(passages.map(plainText)),
    partialMarkdown: toMarkdown(passages, sources),
  };
  if (outcome.status !== 'needs_approval') return { ...outcome, ...partial, ...findings };
  return { ...outcome, pending: pendingCalls(run), ...partial, ...findings };
}

function writeUp(run: RunState): Passage[] | undefined {
  const last = run.segments.at(-1);
  if (last?.sent.ask !== 'wrap_up' || last.turn.stopReason === 'refusal') return undefined;
  const text = textOf(last.message.content);
  return isBlank(text) ? undefined : [[{ text, cites: [] }]];
}

/** What had streamed of the call that the wall budget or the user cut short. */
function interruptedText(run: RunState): Passage {
  const text = run.attemptsAtNext.findLast(({ failure }) => failure?.text)?.failure?.text;
  return text ? [{ text, cites: [] }] : [];
}

function pendingCalls(run: RunState): PendingCall[] {
  const calls = run.conversation.at(-1)?.calls ?? [];
  return calls.filter(({ output }) => !output).map(({ block: { name, input } }) => ({ name, input }));
}
