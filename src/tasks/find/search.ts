/** Whether a search for a list goes on, and what its planner is told if it does. */
import { branchesOf } from '../../core/job/deep.js';
import type { ListStop } from '../../core/job/list.js';
import { questionOf } from '../../core/job/question.js';
import { listSettingsOf } from '../../core/job/research.js';
import type { RunState } from '../../core/log/run-state.js';
import { type Entity, type Found, itemsOf } from './found.js';
import { listGapsPrompt } from './prompts.js';

/** Why what has been found calls for no further round, if it does not. */
export function reasonToStop(run: RunState, found: Found): ListStop | undefined {
  const items = itemsOf(found);
  if (items.length >= (listSettingsOf(run.job)?.limit ?? Infinity)) return 'limit';
  const branches = branchesOf(run, 'running');
  const round = branches.at(-1)?.round ?? 0;
  // A round that ran short of money says nothing of what is left to find.
  if (round === 0 || branches.some((each) => each.round === round && each.status === 'aborted'))
    return undefined;
  const isNew = ({ proof }: Entity): boolean => proof.every((sighting) => sighting.round === round);
  return items.some(isNew) ? undefined : 'no_new_items';
}

export function promptForMore(run: RunState, { entities }: Found, most: number): string {
  const namesOf = (...standings: Entity['standing'][]): string[] =>
    entities.filter(({ standing }) => standings.includes(standing)).map(({ name }) => name);
  const known = {
    searched: branchesOf(run, 'running').map(({ question }) => question),
    found: [...namesOf('item'), ...(listSettingsOf(run.job)?.exclude ?? [])],
    unsure: namesOf('unknown', 'uncited', 'disputed'),
  };
  return listGapsPrompt(questionOf(run.job), known, most);
}
