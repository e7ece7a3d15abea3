/** The steps that a history of 0.1.0 or 0.2.0 may still have pending, served by today's delivery. */
import { messageOf } from '../core/errors.js';
import { textNotes } from '../core/job/notes.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import type { Ref } from '../core/protocol.js';
import { callWebhook, writeOut } from './deliver.js';
import type { Dependencies } from './dependencies.js';

/** Those workflows passed their warnings on as sentences. */
export function withOlderEnd<Output>(
  perform: (deps: Dependencies, end: ExecutionEnd) => Promise<Output>,
): (deps: Dependencies, end: ExecutionEnd & { warnings?: string[]; warning?: string }) => Promise<Output> {
  return (deps, { warning, warnings = warning === undefined ? [] : [warning], ...end }) =>
    perform(deps, { ...end, notes: [...(end.notes ?? []), ...textNotes(warnings)] });
}

/** A run of 0.2.0 delivers in one step, and stores that step's error as a warning. */
export async function deliverRun(deps: Dependencies, ref: Ref): Promise<void> {
  const notes = await writeOut(deps, ref).catch(async (error: unknown) => {
    await callWebhook(deps, { ...ref, notes: [{ kind: 'folder_not_written', error: messageOf(error) }] });
    throw error;
  });
  await callWebhook(deps, { ...ref, notes });
}
