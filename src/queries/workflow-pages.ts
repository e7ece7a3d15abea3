/**
 * The summary and the details at the top of a run's page in the Temporal UI. The server keeps them, so they need no
 * worker.
 */
import type { ManifestJob } from '../core/log/batch.js';
import { showsPreviews } from '../core/log/executions.js';
import type { RunState } from '../core/log/run-state.js';
import { branchesOf } from '../core/job/deep.js';
import { questionOf } from '../core/job/question.js';
import { escapeMarkdown, excerpt, labelOf } from '../core/text.js';
import { promptOf } from '../jobs/prompt.js';
import { namingCellOf } from '../jobs/row-prompt.js';

/** The questions of all of a batch's jobs go into its history, so a job's is cut shorter. */
const QUESTION_CHARACTERS = { run: 2000, job: 400, inPlan: 200 };

/** As Markdown, in which the user's text stays text. */
export interface WorkflowPage {
  label: string;
  details?: string;
}

export function pageOfRun(run: RunState): WorkflowPage {
  const { job } = run;
  if (!showsPreviews(run)) return { label: escapeMarkdown(job.params.model) };
  return { label: escapeMarkdown(job.title), details: detailsOf(questionOf(job), QUESTION_CHARACTERS.run) };
}

export function pageOfJob(
  entry: ManifestJob,
  { date, preview }: { date: string; preview?: boolean },
): WorkflowPage {
  // A key is often a part of the prompt.
  if (!preview && !entry.job.preview) return { label: `Job ${entry.index + 1}` };
  const name = excerpt(`Job ${entry.key}`, 60);
  if (entry.job.preview === false) return { label: escapeMarkdown(name) };
  const question = promptOf(entry, date);
  const label = labelOf({ namingCell: namingCellOf(entry), vars: entry.vars, title: question });
  return {
    label: escapeMarkdown(label === entry.key ? name : excerpt(`${name}: ${label}`, 120)),
    details: detailsOf(question, QUESTION_CHARACTERS.job),
  };
}

/** The details of a side run's page, if it is a branch of this run. */
export function detailsOfBranch(run: RunState, id: string): string | undefined {
  const branch = branchesOf(run, 'running').find((each) => each.id === id);
  return branch && showsPreviews(run) ? detailsOf(branch.question, QUESTION_CHARACTERS.run) : undefined;
}

/** A question of this run's plan, as far as Temporal may see it. */
export function shownQuestion(run: RunState, question: string): string {
  return showsPreviews(run) ? excerpt(question, QUESTION_CHARACTERS.inPlan) : '';
}

/** The label in front keeps the question from being read as a heading or a list. */
function detailsOf(question: string, length: number): string {
  return `**Question:** ${escapeMarkdown(excerpt(question, length))}`;
}
