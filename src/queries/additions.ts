/** What a run's tasks add to its result. */
import { hasAnswer } from '../core/job/outcome.js';
import type { CompletedResult, RunResult } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import { costOf } from '../core/log/side-runs.js';
import { cellsOf, cellWarnings } from '../tasks/cells/result.js';
import { check } from '../tasks/check/task.js';
import { findingsOf } from '../tasks/task.js';
import type { Judgement } from '../evidence/verdicts.js';

export interface ResultAdditions {
  /** In the order of `claimsOf(run)`. A claim without one keeps `verdict: null`. */
  verdicts?: readonly (Judgement | null | undefined)[];
  warnings?: readonly string[];
  check?: RunResult['check'];
  cells?: CompletedResult['cells'];
}

export function additionsOf(run: RunState): ResultAdditions {
  const cells = run.job.columns && hasAnswer(run) ? cellsOf(run) : undefined;
  return { ...checkOf(run), ...(cells && { cells, warnings: [...cellWarnings(run)] }) };
}

function checkOf(run: RunState): ResultAdditions {
  const checked = findingsOf(check, run);
  if (!checked) return {};
  const { verdicts, model, pages } = checked;
  return { verdicts, check: { model, costUsd: costOf(run.sideRuns.of({ task: check.name })), pages } };
}
