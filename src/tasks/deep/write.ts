/** The last step: one report from all that the branches found, and how the run has ended. */
import { textAfterTools } from '../../core/conversation/blocks.js';
import type { CitedText } from '../../core/job/claims.js';
import { type BranchAbout, type DeepReport, writerMicros } from '../../core/job/deep.js';
import type { DeepNote } from '../../core/job/notes.js';
import type { Findings } from '../../core/job/research.js';
import type { Ending, PendingCall } from '../../core/job/result.js';
import { leftOf, researchLimits, spentBy } from '../../core/job/totals.js';
import type { RunState } from '../../core/log/run-state.js';
import { escapeMarkdown, excerpt, isBlank } from '../../core/text.js';
import { citedTextsOf } from '../../evidence/claims.js';
import { failedLookups } from '../../evidence/failed-lookups.js';
import { findingsOf, howItEnded, type Side, type SideTask, type TaskContext } from '../task.js';
import { answeringJob, notesOf, originalEvidence } from './notes.js';
import { WRITE_SYSTEM } from './prompts.js';
import { droppedQuestions, gaps, plan, type Questions } from './questions.js';
import { endingOf, hasCounted, hasFullContext, hasUsedItsShare, mayRetry } from './steps.js';

const NOTHING_FOUND = 'The research found nothing.';
const NOTHING_CITED = '_The research found no source to cite, so nothing in this report rests on one._';

interface Writing {
  /** The branches that it was given. If others have counted since, the report is written again. */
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
  /** Its money was set aside first, so it has that even if a branch has passed the job's limit. */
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
    const findings: DeepReport = {
      passages: [...bodyOf(material, writer), ...listOf('Not covered', material.notCovered)],
      json:
        writer?.job.outputSchema && ending.status === 'completed'
          ? textAfterTools(writer.conversation.segments.at(-1)?.message.content ?? [])
          : undefined,
      writer: writer?.conversation.carried.length ? writer.id : undefined,
      notCovered: material.notCovered,
      notes: [...onQuestions, ...notesAbout(material), ...(shortfall ? [shortfall] : [])],
      pending: pendingOf(run, material),
    };
    return { findings, ending, isWhole: ending.status === 'completed' };
  },
};

async function materialOf({ run, sidesOf }: TaskContext<Writing>): Promise<Material> {
  const { research } = run.job;
  const reading = research.kind === 'reading' ? research : undefined;
  const branches = await sidesOf<BranchAbout>('branches');
  const counted = branches.filter(hasCounted);
  const missing = branches
    .filter((branch) => !hasCounted(branch))
    .map(({ about, run: branch }) => `${about.question} (its research ${howItEnded(branch)})`);
  return {
    branches,
    basis: counted.map(({ id }) => id),
    notes:
      reading?.parts.length === 1
        ? reading.parts.flat()
        : counted.map(({ about, run: branch }) => notesOf(about.question, branch)),
    notCovered: [
      ...missing,
      ...droppedQuestions(run).map((question) => `${question} (no branch or money was left for it)`),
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
    .filter((branch) => !hasCounted(branch) && !(hasFullContext(branch) && notes.length > 0))
    .map((branch) => ({
      name: `Branch ${branches.indexOf(branch) + 1} ("${excerpt(branch.about.question, 80)}")`,
      ending: endingOf(branch.run),
    }));
  for (const { name, ending } of missing) {
    if (ending.status === 'failed') return { ...ending, error: `${name} failed: ${ending.error}` };
    if (ending.status === 'truncated')
      return {
        status: 'failed',
        reason: ending.reason,
        error: `${name} was cut short (${ending.reason}).`,
      };
  }
  const undone = missing.find(({ ending }) => ending.status !== 'refused');
  if (undone) return undone.ending;
  if (notes.length === 0 && missing.length > 0) return { status: 'refused' };
  const ending = endingOf(writer);
  return ending.status === 'failed'
    ? { ...ending, error: `The writer of the report failed: ${ending.error}` }
    : ending;
}

/** The writer's text with the quotes as the branches found them or, until there is some, the branches' own. */
function bodyOf({ notes, branches }: Material, writer: RunState | undefined): CitedText[] {
  const written = writer
    ? citedTextsOf(writer, writer.result?.outcome.status).filter(({ text }) => !isBlank(text))
    : [];
  if (written.length === 0) {
    const found = branches
      .filter(({ run }) => run.execution)
      .flatMap(({ about, run }) => {
        const passages = citedTextsOf(run, run.result?.outcome.status).filter(({ text }) => !isBlank(text));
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

function listOf(heading: string, items: string[]): CitedText[] {
  const lines = items.map((item) => `- ${escapeMarkdown(excerpt(item, 600))}`);
  return items.length > 0 ? [{ text: `## ${heading}\n\n${lines.join('\n')}`, claims: [] }] : [];
}

function* notesAbout({ branches, notes }: Material): Generator<DeepNote> {
  for (const branch of branches) {
    const { question } = branch.about;
    const status = branch.run.result?.outcome.status;
    const failed = failedLookups(branch.run).map(({ errorCode }) => errorCode);
    if (failed.length > 0)
      yield {
        kind: 'branch_lookup_failed',
        question,
        count: failed.length,
        errorCodes: [...new Set(failed)],
      };
    if (status === 'refused') yield { kind: 'branch_refused', question };
    if (hasFullContext(branch)) yield { kind: 'branch_context_full', question };
    if (hasUsedItsShare(branch)) yield { kind: 'branch_used_its_share', question };
  }
  if (notes.length > 0 && !hasEvidence(notes)) yield { kind: 'report_without_sources' };
}

function pendingOf(run: RunState, { branches }: Material): PendingCall[] {
  const planned = run.sideRuns.resultOf({ task: 'plan' });
  const questions = findingsOf(plan, run)?.questions.map(({ question }) => question);
  if (planned && !planned.isWhole && questions?.length) return [{ name: 'plan', input: { questions } }];
  return branches.flatMap(({ run: branch }) =>
    branch.result?.outcome.status === 'needs_approval' ? branch.conversation.pendingCalls : [],
  );
}

function hasEvidence(notes: Findings[]): boolean {
  return notes.some(({ evidence }) => evidence.length > 0);
}
