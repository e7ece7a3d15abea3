/** The research itself: one side run for each question, or for each part of what is to be read. */
import type { BranchAbout } from '../../core/job/deep.js';
import { systemForPart } from '../../core/job/house-rules.js';
import type { FrozenJob } from '../../core/job/job.js';
import { plainJobFrom, questionOf } from '../../core/job/question.js';
import type { Findings } from '../../core/job/research.js';
import { leftForBranches } from '../../core/job/totals.js';
import { excerpt } from '../../core/text.js';
import { listBranchPrompt } from '../find/prompts.js';
import { type Draft, type SideTask, withCitations } from '../task.js';
import { answeringJob } from './notes.js';
import { branchPrompt, PART_SYSTEM } from './prompts.js';
import { plannedQuestions } from './questions.js';
import { attachmentsOf, isUsable, hasFullContext, mayRetry } from './side-runs.js';

export const branches: SideTask<BranchAbout, null> = {
  name: 'branches',
  sharesEvenly: true,
  budgetMicros: ({ run, terms }) => {
    const { micros, tokens } = leftForBranches(run, terms);
    return tokens > 0 ? micros : 0;
  },
  isOpen: (side) => !isUsable(side) && !hasFullContext(side) && mayRetry(side.run),

  plan({ run, sides }) {
    const { job } = run;
    const { research } = job;
    if (research.kind === 'reading')
      return sides.length === 0 && research.parts.length > 1
        ? research.parts.map((part, index) => reader(job, part, index))
        : [];
    const all = plannedQuestions(run);
    return all.slice(sides.length).map((about, index) => {
      const others = all.filter((other) => other !== about).map(({ question }) => question);
      const promptFor = research.kind === 'list' ? listBranchPrompt : branchPrompt;
      return {
        name: 'branch',
        label: `Branch ${sides.length + index + 1}`,
        about,
        job: branchJob(job, promptFor(about.question, questionOf(job), others)),
      };
    });
  },

  conclude({ sides }) {
    const waits = sides.some(({ run }) => run.result?.outcome.status === 'needs_approval');
    return {
      findings: null,
      isWhole: sides.every(isUsable),
      ending: waits ? { status: 'needs_approval' } : undefined,
    };
  },
};

/** The job itself, with its attachments, tools and domain rules, on another question. */
function branchJob(job: FrozenJob, text: string): FrozenJob {
  const files = attachmentsOf(job).map(withCitations);
  const plain = plainJobFrom(job, [...files, { type: 'text', text }]);
  return {
    ...plain,
    params: { ...plain.params, system: systemForPart(job) },
    // A branch writes only notes, so it is not asked again if they may contain a draft.
    answerParts: 'join',
    policy: { onMaxTokens: 'continue', output: 'none', wrapUp: true },
  };
}

function reader(job: FrozenJob, notes: Findings[], index: number): Draft<BranchAbout> {
  const range = [...new Set([notes[0], notes.at(-1)].map((each) => excerpt(each?.subject ?? '', 60)))].join(
    ' to ',
  );
  return {
    name: 'part',
    label: `Read part ${index + 1}`,
    about: { question: `Part ${index + 1}: ${range}`, round: 0 },
    job: answeringJob(job, { rules: PART_SYSTEM, notes, notCovered: [] }),
  };
}
