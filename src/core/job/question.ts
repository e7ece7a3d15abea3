import type { BetaContentBlockParam } from '@anthropic-ai/sdk/resources/beta';
import type { FrozenJob } from './job.js';
import { CONVERSATION } from './research.js';

/** All the text that a run was started with, without its attachments. */
export function questionOf({ params }: FrozenJob): string {
  return params.messages.map(({ content }) => textsIn(content ?? []).join('\n\n')).join('\n\n');
}

export function systemTextOf({ params }: FrozenJob): string {
  return textsIn(params.system ?? []).join('\n\n');
}

function textsIn(content: string | readonly { type: string; text?: string }[]): string[] {
  return typeof content === 'string'
    ? [content]
    : content.flatMap(({ type, text = '' }) => (type === 'text' ? text : []));
}

/** A job with the settings of another, on a new question, whose answer is plain text. */
export function plainJobFrom(job: FrozenJob, content: BetaContentBlockParam[]): FrozenJob {
  const { title, params, tools, cache, resumption, compaction, preview, tag, policy } = job;
  return {
    title,
    tools,
    cache,
    resumption,
    compaction,
    preview,
    tag,
    hasDefaultTools: job.hasDefaultTools,
    efforts: job.efforts,
    params: { ...params, messages: [{ role: 'user', content }] },
    outputSchema: null,
    references: 'reading_order',
    answerParts: 'join_or_ask',
    research: CONVERSATION,
    policy: { ...policy, output: 'none' },
  };
}
