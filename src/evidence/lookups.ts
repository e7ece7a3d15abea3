/** Whether some research read anything. "Not found" and "unchanged" rest on that. */
import { isResult } from '../core/conversation/blocks.js';
import type { RunState } from '../core/log/run-state.js';
import { failedLookups } from './failed-lookups.js';

export interface Lookups {
  hasLooked: boolean;
  /** It could not look somewhere: a lookup failed, or a branch was refused. */
  hasGaps: boolean;
}

const ATTACHMENTS = ['document', 'image', 'search_result', 'container_upload'];

/** Of a run and its branches. */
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

/** A lookup of its own conversation worked, or it had an attachment or a tool's result to read. */
export function hasLooked(run: RunState): boolean {
  return run.lineage.some(({ job, conversation: { carried } }) => {
    const given = job.params.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const blocks = [...given, ...carried.flatMap(({ message }) => message.content)];
    return (
      given.some(({ type }) => ATTACHMENTS.includes(type)) ||
      blocks.some(isFinding) ||
      carried.some(({ calls }) => calls.some(({ output }) => output && !output.isError))
    );
  });
}

/** A search for tools finds out nothing about the question. */
function isFinding(block: { type: string }): boolean {
  if (!isResult(block) || block.type.startsWith('tool_search')) return false;
  const { content, is_error: isError } = block as { content?: { error_code?: string }; is_error?: boolean };
  return !isError && content?.error_code === undefined;
}
