/** The library's handle of a run. */
import { join } from 'node:path';
import type { ZodType } from 'zod';
import type { RunDetails, RunResult } from '../core/job/result.js';
import { callOwedWebhook } from '../lifecycle/after-result.js';
import { cancel } from '../lifecycle/cancel.js';
import { type CheckOptions, checkRun } from '../lifecycle/check.js';
import type { Context } from '../lifecycle/context.js';
import { decideOn } from '../lifecycle/decisions.js';
import { awaitEnd } from '../lifecycle/follow.js';
import { type RepairOptions, repairRun } from '../lifecycle/repair.js';
import { type ResumeOptions, resumeRun } from '../lifecycle/runs.js';
import { wait, type WaitOptions, type WaitOutcome } from '../lifecycle/wait.js';
import { detailsOf, urlOf } from '../queries/run-details.js';
import { resultOf } from '../queries/run-result.js';
import { summariseRun } from '../queries/summary.js';
import { withWarnings } from '../render/notes.js';
import { writeFiles } from '../render/folder/output-folder.js';
import { readProducedFile } from '../render/read-report.js';
import { wordedDetails, wordedResult } from '../render/result.js';
import { UserFolder } from '../render/folder/user-folder.js';
import type { RunLog } from '../store/store.js';
import type { BatchHandle } from './batch-handle.js';
import { type FolderWriter, folderWriter } from './folder.js';
import { type Progress, progressOf } from './progress.js';

export interface DecisionOptions extends ResumeOptions {
  /** Who decided, for the record. */
  by?: string;
}

export interface RunHandle<Output = unknown> extends FolderWriter {
  readonly id: string;
  /** The run's page in the Temporal UI, if its address is known. */
  readonly url: string | null;
  /** Waits for the run to stop. Every way of stopping is a result, not an exception. */
  result(): Promise<RunResult<Output>>;
  /** Waits for work that another process does, and never takes it over. After `ended`, `result` returns at once. */
  wait(options?: WaitOptions): Promise<WaitOutcome>;
  progress(): AsyncIterable<Progress>;
  /** All that the store knows, without waiting. */
  details(): Promise<RunDetails>;
  /** Works whether or not a worker is alive. */
  cancel(): Promise<RunResult<Output>>;
  /** Carries on where that can help. Await `result` for what comes of it. `budgetUsd` is for a run of `find`. */
  resume(options?: ResumeOptions & { budgetUsd?: number | null }): Promise<void>;
  /** Checks the answer's claims against their sources, or what is missing of that. Await `result` for the verdicts. */
  check(options?: CheckOptions): Promise<void>;
  /** Researches again the cells that are empty, in doubt or disputed. Each gets one try. */
  repair(options?: RepairOptions): Promise<void>;
  /** Lets the pending calls run, or a deep run's plan be researched, and carries on. */
  approve(options?: DecisionOptions): Promise<void>;
  /** Tells the model that the pending calls were denied, or to plan again, and carries on. */
  deny(options?: DecisionOptions & { reason?: string }): Promise<void>;
  /** Writes the files that code execution produced, and returns their paths. */
  saveFiles(folder: string): Promise<string[]>;
  /** @internal Calls the webhook, if a kill just after the result has kept that from happening. Says whether it did. */
  callOwedWebhook(page: string | undefined): Promise<boolean>;
  /** @internal For a run of `find`: the two steps of `result`, for a command that shows each. */
  table?: {
    searched(): Promise<RunResult<Output>>;
    /** Undefined if no table follows, or the search has not ended. */
    start(): Promise<BatchHandle | undefined>;
  };
}

export function runHandle<Output>(
  context: Context,
  log: RunLog,
  schema?: ZodType<Output>,
): RunHandle<Output> {
  const { state: run } = log;
  const result = async (): Promise<RunResult<Output>> => {
    await awaitEnd(context, log);
    // Another process has just resumed the run, so wait again.
    if (!run.result) return result();
    const stored = wordedResult(resultOf(run, run.result.outcome));
    return schema ? parsedBy(schema, stored) : (stored as RunResult<Output>);
  };

  return {
    ...folderWriter(context, log),
    id: run.id,
    get url() {
      return urlOf(run);
    },
    result,
    wait: (options) => wait(context, log, options),
    progress: () => progressOf(context, run.id),
    details: async () => {
      const { run: current, summary } = await summariseRun(context, await log.sync());
      return wordedDetails(detailsOf(current, summary.live ?? 'interrupted'));
    },
    cancel: () => cancel(context, log).then(result),
    resume: (options = {}) => resumeRun(context, log, options),
    check: (options = {}) => checkRun(context, log, options),
    repair: (options = {}) => repairRun(context, log, options),
    approve: (options = {}) => decideOn(context, log, { approved: true, by: options.by }, options),
    deny: ({ reason, by, ...options } = {}) =>
      decideOn(context, log, { approved: false, reason, by }, options),
    callOwedWebhook: (page) => callOwedWebhook(context, log, page),
    saveFiles: (path) =>
      UserFolder.use(path, async (folder) => {
        const { files } = (await log.sync()).state.conversation;
        const names = await writeFiles(folder, '', files, (index) =>
          readProducedFile(context.store, run.id, index),
        );
        context.sayNotes(folder.notes);
        return names.map((name) => join(path, name));
      }),
  };
}

/** The worker checks the JSON Schema. Refinements and transforms exist only here, in the caller's process. */
async function parsedBy<Output>(schema: ZodType<Output>, result: RunResult): Promise<RunResult<Output>> {
  if (result.status !== 'completed') return result;
  const parsed = await schema.safeParseAsync(result.output);
  if (parsed.success) return { ...result, output: parsed.data };
  const { answer, text, markdown, output, notes, ...rest } = result;
  const problems = parsed.error.issues.map(
    ({ path, message }) => `${['output', ...path.map(String)].join('.')}: ${message}`,
  );
  return withWarnings({
    ...rest,
    status: 'truncated' as const,
    reason: 'schema' as const,
    partial: text,
    partialMarkdown: markdown,
    notes: [...notes, { kind: 'schema_mismatch', problem: problems.join('; ') }],
  });
}
