import { ApplicationFailure, log as logger } from '@temporalio/activity';
import { fileIdsOf } from '../core/conversation/blocks.js';
import { messageOf } from '../core/errors.js';
import type { Note } from '../core/job/notes.js';
import { hasAnswer } from '../core/job/research-rules.js';
import { spendingOf } from '../core/job/spending.js';
import { endingFields, RUN_ENDED } from '../core/job/summary.js';
import { isOpen } from '../core/log/executions.js';
import type { Ref, RunOutcome, ShownEnding } from '../core/protocol.js';
import type { Ending, RunDetails, RunResult } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import type { AttentionReason } from '../core/search-attributes.js';
import { endRun } from '../lifecycle/end.js';
import { unreadPdfNotes } from '../lifecycle/side-run-shares.js';
import { foreignWorkflow, superseded, wrongStore } from '../lifecycle/worker-checks.js';
import { detailsOf } from '../queries/run-details.js';
import { resultOf } from '../queries/run-result.js';
import { shownQuestion } from '../queries/workflow-pages.js';
import { planIn } from '../render/branches.js';
import { wordedDetails, wordedResult } from '../render/result.js';
import { troubleOf } from '../render/trouble.js';
import type { RunLog } from '../store/store.js';
import type { Dependencies } from './dependencies.js';
import { redacted } from './redaction.js';
import { countRun } from './metrics.js';

const MAX_FILE_BYTES = 200_000_000;
/** Under Temporal's 2 MB limit on a payload. */
const MAX_RESULT_BYTES = 1_900_000;

/** An outage is first seen a little after a run's clock has started. */
const WHOLE_BUDGET = 0.8;

export interface FinishInput extends Ref {
  ending: Ending;
  /** Why an open Message Batch could not be cancelled. */
  problem?: string;
}

export async function finishRun(deps: Dependencies, input: FinishInput): Promise<RunOutcome & ShownEnding> {
  const log = await deps.logs.open(input);
  const { state: run } = log;
  const notes = isOpen(run, input.execution) ? await saveFiles(deps, log) : [];
  if (input.ending.status === 'failed' && hasAnswer(run))
    notes.push({ kind: 'tasks_failed', error: input.ending.error });
  if (input.problem !== undefined) notes.push({ kind: 'message_batch_not_cancelled', error: input.problem });
  const ranOutOfTime = input.ending.status === 'aborted' && input.ending.reason === 'wall_budget';
  const outage = ranOutOfTime ? deps.pacer.outageFor(run) : undefined;
  const error = redacted(deps, outage?.error ?? '');
  if (outage) notes.push({ kind: 'outage', lastedMs: outage.lastedMs, error });
  const cap = await deps.capKeeper.noteFor(run, input.ending);
  if (cap?.kind === 'spend_cap_reached') notes.push(cap);
  const isOutOfMoney = input.ending.status === 'aborted' && input.ending.reason === 'max_cost';
  if (input.ending.status === 'completed' || isOutOfMoney) notes.push(...(await unreadPdfNotes(deps, run)));
  const hasEndedNow = await endRun(deps.store, log, { ...input, notes });
  deps.logs.forget();
  if (!run.result) throw superseded(input);

  const hasTasksLeft =
    (hasAnswer(run) && run.sideRuns.missing(run.execution?.tasks ?? []).length > 0) || undefined;
  const outcome = { ...run.result.outcome, responses: spendingOf(run).responses, hasTasksLeft, cap };
  if (hasEndedNow && !run.header?.parent?.task) {
    logger.info(RUN_ENDED, endingFields(outcome));
    countRun(outcome.status);
  }
  const isLong = outage && outage.lastedMs >= (run.execution?.limits.wallBudgetMs ?? Infinity) * WHOLE_BUDGET;
  return {
    ...outcome,
    outage: isLong && outcome.status === 'aborted' ? error : undefined,
    ...(await shownEnding(deps, run)),
  };
}

/** A side run shows nothing of its own. Its parent reports its problems. */
async function shownEnding({ isSearchable }: Dependencies, run: RunState): Promise<ShownEnding> {
  if (run.header?.parent?.task) return {};
  const details = wordedDetails(detailsOf(run, 'interrupted'));
  const plan = details.result?.status === 'needs_approval' ? planIn(details.result.pending) : undefined;
  return {
    attention: (await isSearchable('LonghaulAttention')) ? attentionReasonOf(details) : undefined,
    plan: plan?.map((question) => ({ question: shownQuestion(run, question) })),
  };
}

/** By the same rule as "Needs attention" in a report. */
function attentionReasonOf(details: RunDetails): AttentionReason | undefined {
  const { why, disputes } = troubleOf({ ...details, key: details.id, details });
  const [worst] = disputes;
  if (worst) return worst.verdict === 'contradicted' ? 'contradicted' : 'unsupported';
  if (details.status !== 'completed') return 'unfinished';
  return why === '' ? undefined : 'warning';
}

/** A result with its text, for a user's own workflow. */
export async function readRunResult({ store, storedWorkOnly }: Dependencies, id: string): Promise<RunResult> {
  if (storedWorkOnly) throw foreignWorkflow();
  const run = await store.readRun(id);
  if (!run.result) throw wrongStore(id, store);
  const result = wordedResult(resultOf(run, run.result.outcome));
  if (Buffer.byteLength(JSON.stringify(result)) <= MAX_RESULT_BYTES) return result;
  throw ApplicationFailure.nonRetryable(
    `The result of ${id} is too large for a workflow's history. Read it in an activity, with getRun(id).result().`,
    'result_too_large',
  );
}

/** Keeps what code execution produced. A file that cannot be had is a warning: the answer is worth more. */
async function saveFiles(deps: Dependencies, log: RunLog): Promise<Note[]> {
  const { store, claude } = deps;
  const {
    id,
    job,
    conversation: { carried, files },
  } = log.state;
  const scope = { workspace_id: job.params.workspace_id };
  const notes: Note[] = [];
  for (const fileId of carried.flatMap(({ message }) => fileIdsOf(message.content))) {
    const isSaved = (): boolean => files.some((file) => file.fileId === fileId);
    if (isSaved()) continue;
    try {
      // Downloads are free, so the SDK's own retries do no harm here.
      const options = { maxRetries: 3 };
      const api = (await claude.client()).beta.files;
      const { filename: name, size_bytes: size } = await api.retrieveMetadata(fileId, scope, options);
      if (size > MAX_FILE_BYTES) throw new Error('it is larger than 200 MB');
      const content = Buffer.from(await (await api.download(fileId, scope, options)).arrayBuffer());
      await store.storage.create(store.fileKey(id, fileId), content);
      await log.append(() => (isSaved() ? undefined : { type: 'file', fileId, name, bytes: content.length }));
    } catch (error) {
      notes.push({ kind: 'file_not_saved', fileId, error: redacted(deps, messageOf(error)) });
    }
  }
  return notes;
}
