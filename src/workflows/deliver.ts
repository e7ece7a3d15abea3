import { rootCause } from '@temporalio/workflow';
import type { DeliveryNote } from '../core/job/notes.js';
import type { ExecutionEnd } from '../core/pool/protocol.js';
import type { DeliverySteps } from '../core/protocol.js';
import { bookkeeping } from './activities.js';

/** The files, and then the webhook, which says if the files failed. Returns what the result should say of both. */
export async function deliver(
  end: ExecutionEnd,
  { hasOut, hasWebhook }: DeliverySteps,
): Promise<DeliveryNote[]> {
  const notes: DeliveryNote[] = [];
  if (hasOut) {
    try {
      notes.push(...((await bookkeeping('Write the output folder').writeOut(end)) ?? []));
    } catch (error) {
      notes.push({ kind: 'folder_not_written', error: rootCause(error) ?? 'The folder was not written.' });
    }
  }
  if (hasWebhook) {
    try {
      await bookkeeping('Call the webhook').callWebhook({ ...end, notes: [...(end.notes ?? []), ...notes] });
    } catch (error) {
      notes.push({ kind: 'webhook_failed', error: rootCause(error) ?? 'The webhook was not called.' });
    }
  }
  return notes;
}
