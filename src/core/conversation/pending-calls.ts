import type { PendingCall } from '../job/result.js';
import type { RunState } from '../log/run-state.js';

/** The client tool calls that a run has still to answer. */
export function pendingCalls(run: RunState): PendingCall[] {
  const calls = run.conversation.at(-1)?.calls ?? [];
  return calls.filter(({ output }) => !output).map(({ block: { name, input } }) => ({ name, input }));
}
