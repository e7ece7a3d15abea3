/** Which searches and fetches of a run worked, and which failed. "Not found" and "unchanged" rest on that. */
import { describeCall, isResult, isServerCall } from '../core/conversation/blocks.js';
import type { FailedLookup } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';

export interface Lookups {
  hasLooked: boolean;
  /** It could not look somewhere: a lookup failed, or a branch was refused. */
  hasGaps: boolean;
}

/** The lookups of a run together with those of its branches. */
export async function lookupsOf(run: RunState, load: (id: string) => Promise<RunState>): Promise<Lookups> {
  const branches = await Promise.all(run.sideRuns.of({ task: 'branches' }).map(({ id }) => load(id)));
  const research = [run, ...branches.filter(({ header }) => header)];
  return {
    hasLooked: research.some(hasLooked),
    hasGaps: research.some(
      (each) => failedLookups(each).length > 0 || each.result?.outcome.status === 'refused',
    ),
  };
}

/** Whether the run read anything: the result of a search, a fetch or a tool, or an attachment. */
export function hasLooked(run: RunState): boolean {
  return run.lineage.some(({ job, conversation: { blocks, carried } }) => {
    const given = job.params.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    return (
      given.some(isAttachment) ||
      [...given, ...blocks].some(isSuccessfulLookup) ||
      carried.some(({ calls }) => calls.some(({ output }) => output && !output.isError))
    );
  });
}

/** A search for tools does not count, because it finds out nothing about the question. */
function isSuccessfulLookup(block: { type: string }): boolean {
  return isResult(block) && !block.type.startsWith('tool_search') && errorCodeIn(block) === undefined;
}

/** Server tools fail inside a successful response.  */
export function failedLookups(run: RunState): FailedLookup[] {
  const { blocks } = run.conversation;
  const calls = new Map(blocks.filter(isServerCall).map((call) => [call.id, call]));
  return blocks.flatMap((block) => {
    if (!isResult(block)) return [];
    const errorCode = errorCodeIn(block);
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

/** Undefined if the server tool that gave this result worked. */
function errorCodeIn(result: object): string | undefined {
  const { content, is_error: isError } = result as { content?: { error_code?: string }; is_error?: boolean };
  return content?.error_code ?? (isError ? 'error' : undefined);
}

export function isAttachment({ type }: { type: string }): boolean {
  return ['document', 'image', 'search_result', 'container_upload'].includes(type);
}
