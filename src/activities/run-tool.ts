/** One client tool call. A finished call never runs again, and an interrupted one only if that is safe. */
import { cancellationSignal, cancelled } from '@temporalio/activity';
import type { Call, CallKey, Segment, ToolOutput } from '../core/log/conversation-records.js';
import type { Ref, ToolOutcome } from '../core/protocol.js';
import { assertOpen } from '../lifecycle/worker-checks.js';
import type { RunLog } from '../store/store.js';
import { errorOutput, invoke } from '../tools/invoke.js';
import type { Toolbox } from '../tools/toolbox.js';
import type { Dependencies } from './dependencies.js';
import { assertHasTools, frozenNames } from './frozen-tools.js';
import { persist, type Heartbeat } from './heartbeat.js';

/** A call that keeps killing its worker must not do so for ever. */
const MAX_STARTS = 5;

export interface ToolInput extends Ref {
  /** The segment that the result is for. */
  next: number;
  index: number;
}

export async function runTool(
  { logs, toolbox }: Dependencies,
  input: ToolInput,
  heartbeat: Heartbeat,
): Promise<ToolOutcome> {
  const log = await logs.open(input);
  const segment = log.state.conversation.carried.findLast(({ number }) => number < input.next);
  const call = segment?.calls[input.index];
  if (!segment || !call)
    throw new Error(`The log of ${input.id} has no call ${input.index} before segment ${input.next}.`);

  if (!call.output) {
    assertOpen(log.state, input);
    assertHasTools(toolbox, frozenNames(log.state));
    const key = { segment: segment.number, index: input.index };
    const output = await outputOf({ log, toolbox, segment, call, key });
    if (!output) return 'needs_approval';
    await persist(heartbeat, () =>
      log.append(() => (call.output ? undefined : { type: 'tool_result', ...key, ...output })),
    );
  }
  return call.output?.isError ? 'error' : 'ok';
}

interface Task {
  log: RunLog;
  toolbox: Toolbox;
  segment: Segment;
  call: Call;
  key: CallKey;
}

/** Undefined while the call waits for approval. */
async function outputOf({ log, toolbox, segment, call, key }: Task): Promise<ToolOutput | undefined> {
  const { state: run } = log;
  const { name, id } = call.block;
  const tool = frozenNames(run).includes(name) ? toolbox.get(name) : undefined;
  if (!tool) return errorOutput(`There is no tool named "${name}".`);

  if (tool.durability?.approval || run.conversation.tools?.needApproval.includes(name)) {
    if (!segment.approval) return undefined;
    const { approved, reason = '' } = segment.approval;
    if (!approved) return errorOutput(`The user denied this call, and it did not run. ${reason}`.trim());
  }

  const allowedStarts = tool.durability?.idempotent ? MAX_STARTS : 1;
  if (
    !(await log.append(() =>
      call.starts < allowedStarts && !call.output ? { type: 'tool_start', ...key } : undefined,
    ))
  ) {
    return errorOutput(
      'The call was interrupted and its outcome is unknown: it may have taken effect. It was not run again.',
    );
  }
  // A worker can stall on its claim until another has settled the call.
  await log.sync();
  if (call.output) return call.output;

  const context = {
    idempotencyKey: `${run.id}:${key.segment}:${id}`,
    signal: cancellationSignal(),
    runId: run.id,
    tag: run.job.tag,
  };
  return invoke(tool, call.block, context, toolbox.secrets).catch((error: unknown) => {
    if (context.signal.aborted) return cancelled();
    throw error;
  });
}
