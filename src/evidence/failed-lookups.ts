import { describeCall, isResult, isServerCall } from '../core/conversation/blocks.js';
import type { FailedLookup } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';

/** Server tools fail inside a successful response. A call and its result can be in different segments. */
export function failedLookups(run: RunState): FailedLookup[] {
  const blocks = run.conversation.carried.flatMap(({ message }) => message.content);
  const calls = new Map(blocks.filter(isServerCall).map((call) => [call.id, call]));
  return blocks.flatMap((block) => {
    if (!isResult(block)) return [];
    const { content, is_error: isError } = block as { content?: { error_code?: string }; is_error?: boolean };
    const errorCode = content?.error_code ?? (isError ? 'error' : undefined);
    const call = calls.get(block.tool_use_id);
    if (errorCode === undefined) return [];
    const { url } = (call?.input ?? {}) as { url?: unknown };
    return {
      query: call ? describeCall(call) : block.type,
      ...(typeof url === 'string' && { url }),
      errorCode,
    };
  });
}
