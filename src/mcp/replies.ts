/** What every tool answers: the state of a piece of work, and what to do next. */
import type { CallToolResult } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { visibleJson } from '../core/text.js';
import { reasonOf, statusOf, type Work } from './work.js';

export const stateSchema = z.object({
  id: z.string(),
  status: z.string().describe('Only "completed" means that the work was done in full.'),
  reason: z.string().optional().describe('Why it stopped early.'),
  costUsd: z.number().describe('Spent so far.'),
  counts: z.record(z.string(), z.number()).optional().describe("A table's rows, by status."),
  next: z.string().describe('What to do now.'),
});

type State = z.infer<typeof stateSchema>;

export function reply(data: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: visibleJson(data) }], structuredContent: data };
}

export function stateOf(work: Work): State {
  const { id, costUsd } = work.details;
  return {
    id,
    status: statusOf(work),
    reason: reasonOf(work),
    costUsd,
    counts: work.kind === 'batch' ? work.details.result.counts : undefined,
    next: nextStepFor(work),
  };
}

function nextStepFor(work: Work): string {
  const again = 'repeat the call that started it';
  if (reasonOf(work) === 'spend_cap')
    return `The monthly cap stopped it. Call result for what it has. Once a person has raised the cap, ${again}.`;
  switch (statusOf(work)) {
    case 'running':
    case 'waiting':
      return 'It is not finished. Do something else, or call status with waitSeconds.';
    case 'completed':
      return 'Call result.';
    case 'interrupted':
      return `It is not finished, and no worker is running it. To continue from where it was, ${again}.`;
    case 'not_started':
    case 'failed':
    case 'cancelled':
      return `It did not finish. Call result for what it has. To continue from there, ${again}.`;
    case 'incomplete':
      return `Some rows, cells or checks are missing. Call result for the rest. To continue, ${again}, with a higher maxCostUsd if the money ran out.`;
    case 'aborted':
    case 'truncated':
      if (work.details.reason === 'max_cost')
        return `Its money ran out. Call result for what it has. To continue, ${again} with a higher maxCostUsd.`;
      return 'It stopped early. Call result for what it has, which is not a whole answer.';
    case 'needs_approval':
      return `A person has to decide, with: longhaul approve ${work.details.id}`;
    case 'refused':
      return 'The model declined this. Do not ask for it again.';
  }
}
