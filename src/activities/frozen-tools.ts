import { ApplicationFailure } from '@temporalio/activity';
import type { RunState } from '../core/log/run-state.js';
import type { RunLog } from '../store/store.js';
import type { Toolbox } from '../tools/toolbox.js';

/** Fixes the run's tools before its first request, and checks before every request that this worker has them. */
export async function freezeTools(log: RunLog, toolbox: Toolbox): Promise<void> {
  await log.append((run) => {
    if (run.conversation.tools || run.conversation.segments.length + run.conversation.unstored.size > 0)
      return undefined;
    assertHasTools(toolbox, run.job.tools ?? []);
    const record = toolbox.freeze(run.job.tools);
    return record.definitions.length > 0 ? record : undefined;
  });
  assertHasTools(toolbox, frozenNames(log.state));
}

export function frozenNames(run: RunState): string[] {
  return run.conversation.tools?.definitions.map(({ name }) => name) ?? [];
}

export function assertHasTools(toolbox: Toolbox, names: string[]): void {
  const missing = toolbox.missing(names);
  if (missing.length === 0) return;
  throw ApplicationFailure.nonRetryable(
    `The worker lacks tools that this run needs: ${missing.join(', ')}. Give it the right --tools or --mcp, then resume the run.`,
    'missing_tool',
  );
}
