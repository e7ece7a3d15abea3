/** After each round of branches: their candidates are taken, and those that are the same are merged. */
import { type BranchAbout, writerMicros } from '../../core/job/deep.js';
import { questionOf } from '../../core/job/question.js';
import { leftOf, researchLimits } from '../../core/job/totals.js';
import { costOf } from '../../core/log/side-runs.js';
import { plural } from '../../core/text.js';
import { toMicros } from '../../core/usage.js';
import { claimsOf } from '../../evidence/claims.js';
import { notesOf } from '../deep/notes.js';
import { isUsable, mayRetry } from '../deep/side-runs.js';
import { jsonJob, type SideTask, type TaskContext } from '../task.js';
import { foundSoFar, type Merging, type BranchRead } from './found.js';
import { lookalikesIn, requestsFor } from './names.js';
import {
  CANDIDATES_SCHEMA,
  CANDIDATES_SYSTEM,
  candidatesPrompt,
  MERGE_SCHEMA,
  MERGE_SYSTEM,
  mergePrompt,
} from './prompts.js';

export const candidates: SideTask<BranchRead, null> = {
  name: 'candidates',
  budgetMicros,
  isOpen: ({ run }) => mayRetry(run),
  conclude: () => ({ findings: null, isWhole: true }),

  async plan({ run, sides, sidesOf }) {
    const branches = (await sidesOf<BranchAbout>('branches')).filter(isUsable);
    const unread = branches.filter(({ id }) => !sides.some(({ about }) => about.branch === id));
    return unread.map(({ id, about, run: branch }) => {
      const claims = claimsOf(branch);
      const prompt = candidatesPrompt(questionOf(run.job), notesOf(about.question, branch).text, claims);
      return {
        name: 'candidates',
        label: 'Take the candidates of a branch',
        about: { branch: id, round: about.round, claims: claims.length },
        job: jsonJob({ system: CANDIDATES_SYSTEM, prompt, outputSchema: CANDIDATES_SCHEMA }),
      };
    });
  },
};

export const merge: SideTask<Merging, null> = {
  name: 'merge',
  budgetMicros,
  isOpen: ({ run }) => mayRetry(run),
  conclude: () => ({ findings: null, isWhole: true }),

  async plan(context) {
    const { names, rootOf } = await foundSoFar(context);
    const wasSeen = (key: string): boolean => 'branch' in (names.get(key) ?? {});
    const open = lookalikesIn(names).filter(
      (keys) => keys.some(wasSeen) && new Set(keys.map(rootOf)).size > 1,
    );
    const earlier = context.sides.map(({ about }) => about.keys);
    return requestsFor(open, earlier).map((request) => {
      const keys = [...request];
      const prompt = mergePrompt(keys.flatMap((key) => names.get(key) ?? []));
      return {
        name: 'merge',
        label: `Look for duplicates among ${plural(keys.length, 'name')}`,
        about: { keys },
        job: jsonJob({ system: MERGE_SYSTEM, prompt, outputSchema: MERGE_SCHEMA }),
      };
    });
  },
};

/**
 * A list has no writer, so these two tasks get the money reserved for one, even if a branch has passed the job's
 * limit.
 */
function budgetMicros({ run, terms }: TaskContext<unknown>): number {
  const own = run.sideRuns.all.filter(({ task }) => task === 'candidates' || task === 'merge');
  return Math.max(
    leftOf(run, researchLimits(terms)).micros,
    writerMicros(terms.limits) - toMicros(costOf(own)),
  );
}
