/** What a start says it did. */
import type { BatchState } from '../core/log/batch.js';
import type { Overview } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { dollars, plural } from '../core/text.js';
import type { Obstacle } from '../core/job/work-left.js';
import { describeObstacle } from './next-step.js';

export function storedNotice(
  kind: Overview['kind'],
  id: string,
  obstacle: Obstacle,
  resumed = false,
): string {
  const again = resumed ? '' : ` For a new ${kind}, add --again.`;
  return `This is the stored result of ${id}; nothing was sent. ${describeObstacle(obstacle, id)}${again}`;
}

export function joinNotice(
  kind: Overview['kind'],
  id: string,
  hasOtherTerms: boolean,
  staysEconomy = false,
): string {
  const terms = hasOtherTerms ? ` and keeps its own ${kind === 'run' ? 'limits' : 'settings'}` : '';
  const economy = ` It still uses Message Batches. For direct calls: longhaul cancel ${id}, then longhaul resume ${id} --no-economy`;
  return `Following ${id}, which is already running${terms}.${staysEconomy ? economy : ''}`;
}

/** `state` has the new execution already. */
export function resumeNotice(state: RunState | BatchState, status = 'interrupted'): string {
  const opening = `Resuming ${state.id} (${status})`;
  if ('conversation' in state) {
    const budget = state.header?.batch ? " Only its own limits apply now, and not its batch's budget." : '';
    return `${opening} after ${plural(state.conversation.segments.length, 'stored response')}.${budget}`;
  }
  const [before, now] = state.executions.slice(-2).map(({ budgetUsd }) => budgetUsd);
  const dropped =
    before && now === null
      ? ` Its budget of ${dollars(before)} no longer applies, because none was given this time.`
      : '';
  return `${opening}. Finished jobs cost nothing.${dropped}`;
}

export function reuseNotice(
  { reused, unfinished, from }: { reused: number; unfinished: number; from: string[] },
  jobs: number,
): string {
  const anew = unfinished > 0 ? `, ${unfinished} of them unfinished there and started again` : '';
  return `Reusing ${plural(reused, 'finished job')} of ${from.join(' and ')} at no cost. That leaves ${plural(jobs - reused, 'job')}${anew}. To buy everything, add --again.`;
}
