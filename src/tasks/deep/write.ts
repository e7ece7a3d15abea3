/** The last step: one report from all that the branches found, and how the run has ended. */
import type { CitedText } from '../../core/job/claims.js';
import { type BranchAbout, type DeepReport, writerMicros } from '../../core/job/deep.js';
import type { Findings } from '../../core/job/research.js';
import type { Ending } from '../../core/job/result.js';
import { leftOf, researchLimits, spentBy } from '../../core/job/totals.js';
import type { RunState } from '../../core/log/run-state.js';
import { escapeMarkdown, excerpt, isBlank } from '../../core/text.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { findingsOf, type Side, type SideTask, type TaskContext } from '../task.js';
import { branchName, branchNotes, endingWithout, listOf, notCoveredBy, pendingOf } from './ending.js';
import { answeringJob, notesOf, originalEvidence } from './notes.js';
import { WRITE_SYSTEM } from './prompts.js';
import { gaps, plan, type Questions } from './questions.js';
import { endingOf, isUsable, hasFullContext, mayRetry } from './side-runs.js';

const NOTHING_FOUND = 'The research found nothing.';
const NOTHING_CITED = '_The research found no source to cite, so nothing in this report rests on one._';

interface Writing {
  /** The branches that the writer was given. If more have finished since, the report is written again. */
  basis: string[];
}

interface Material extends Writing {
  branches: Side<BranchAbout>[];
  notes: Findings[];
  notCovered: string[];
}

export const write: SideTask<Writing, DeepReport> = {
  name: 'write',
  replans: true,
  isOpen: (side, { sides }) => side.id === sides.at(-1)?.id && mayRetry(side.run),
  /** The writer's money is reserved at the start, so it has that even if a branch has passed the job's limit. */
  budgetMicros: ({ run, terms, sides }) => {
    const writer = sides.at(-1)?.run;
    return Math.max(
      leftOf(run, researchLimits(terms)).micros,
      writerMicros(terms.limits) - (writer ? spentBy(writer).micros : 0),
    );
  },

  async plan(context) {
    const { job } = context.run;
    const material = await materialOf(context);
    if (material.notes.length === 0 || writerOf(context, material)) return [];
    const writing = {
      ...answeringJob(job, { ...material, rules: WRITE_SYSTEM }),
      outputSchema: job.outputSchema ?? undefined,
      expect: job.expect,
    };
    return [{ name: 'write', label: 'Write the report', about: { basis: material.basis }, job: writing }];
  },

  async conclude(context) {
    const { run } = context;
    const material = await materialOf(context);
    const writer = writerOf(context, material)?.run;
    const ending = endingFor(material, writer);
    const onQuestions = [plan, gaps].flatMap((task) => findingsOf<Questions>(task, run)?.notes ?? []);
    const shortfall = writer?.conversation.segments.at(-1)?.shortfall;
    const isUncited = material.notes.length > 0 && !hasEvidence(material.notes);
    const findings: DeepReport = {
      passages: [...bodyOf(material, writer), ...listOf('Not covered', material.notCovered)],
      json:
        writer?.job.outputSchema && ending.status === 'completed' ? writer.conversation.lastText : undefined,
      writer: writer?.conversation.carried.length ? writer.id : undefined,
      notCovered: material.notCovered,
      notes: [
        ...onQuestions,
        ...branchNotes(material.branches),
        ...(isUncited ? [{ kind: 'report_without_sources' as const }] : []),
        ...(shortfall ? [shortfall] : []),
      ],
      pending: pendingOf(run, material.branches),
    };
    return { findings, ending, isWhole: ending.status === 'completed' };
  },
};

async function materialOf({ run, sidesOf }: TaskContext<Writing>): Promise<Material> {
  const { research } = run.job;
  const reading = research.kind === 'reading' ? research : undefined;
  const branches = await sidesOf<BranchAbout>('branches');
  const counted = branches.filter(isUsable);
  return {
    branches,
    basis: counted.map(({ id }) => id),
    notes:
      reading?.parts.length === 1
        ? reading.parts.flat()
        : counted.map(({ about, run: branch }) => notesOf(about.question, branch)),
    notCovered: [
      ...notCoveredBy(
        run,
        branches.filter((branch) => !isUsable(branch)),
      ),
      ...(reading?.notCovered ?? []),
    ],
  };
}

function writerOf({ sides }: TaskContext<Writing>, { basis }: Writing): Side<Writing> | undefined {
  const last = sides.at(-1);
  return last?.about.basis.join() === basis.join() ? last : undefined;
}

/** A branch that failed or was left undone makes the report a partial one. One that was refused, or full, is only named. */
function endingFor({ branches, notes }: Material, writer: RunState | undefined): Ending {
  if (writer?.result?.outcome.status === 'refused') return { status: 'refused' };
  const missing = branches
    .filter((branch) => !isUsable(branch) && !(hasFullContext(branch) && notes.length > 0))
    .map((branch) => ({ name: branchName(branch, branches), run: branch.run }));
  const undone = endingWithout(missing);
  if (undone) return undone;
  if (notes.length === 0 && missing.length > 0) return { status: 'refused' };
  const ending = endingOf(writer);
  return ending.status === 'failed'
    ? { ...ending, error: `The writer of the report failed: ${ending.error}` }
    : ending;
}

/** The writer's text with the quotes as the branches found them or, until there is some, the branches' own. */
function bodyOf({ notes, branches }: Material, writer: RunState | undefined): CitedText[] {
  const written = writer ? citedTextsOf(writer).filter(({ text }) => !isBlank(text)) : [];
  if (written.length === 0) {
    const found = branches
      .filter(({ run }) => run.execution)
      .flatMap(({ about, run }) => {
        const passages = citedTextsOf(run).filter(({ text }) => !isBlank(text));
        return passages.length > 0
          ? [{ text: `## ${escapeMarkdown(excerpt(about.question, 300))}`, claims: [] }, ...passages]
          : [];
      });
    return found.length === 0 && branches.length > 0 ? [{ text: NOTHING_FOUND, claims: [] }] : found;
  }
  for (const claim of written.flatMap(({ claims }) => claims))
    claim.evidence = claim.evidence.flatMap((cited) => originalEvidence(cited, notes));
  return hasEvidence(notes) ? written : [...written, { text: NOTHING_CITED, claims: [] }];
}

function hasEvidence(notes: Findings[]): boolean {
  return notes.some(({ evidence }) => evidence.length > 0);
}
