/** Tells the user, before anything is spent or overwritten, what a batch file has left behind at another path. */
import { LonghaulError } from '../core/errors.js';
import { batchShownIn } from '../render/folder/output-folder.js';
import { formerFileNotice } from '../render/notices.js';
import { formerFileOf } from '../series/former-file.js';
import type { SeriesRequest } from '../series/request.js';
import type { BatchSettingOptions } from './batch-plan.js';
import type { Context } from './context.js';

/** A moved table that is being kept, by corrections or a max age, is refused. Anything else gets a warning. */
export async function checkNotMoved(
  context: Context,
  request: SeriesRequest,
  { out, clientOut }: BatchSettingOptions,
): Promise<void> {
  const folder = clientOut ?? out;
  // A worker's folder may be on another machine, or closed to this user.
  const shown = folder ? await batchShownIn(folder).catch(() => undefined) : undefined;
  const former = await formerFileOf(context.store, request, shown);
  if (!former) return;
  const isKept = former.corrections > 0 || request.maxAgeMs !== undefined;
  const notice = formerFileNotice(former, request.again);
  if (former.isGone && isKept && !request.again)
    throw new LonghaulError(`${notice} To start afresh, add --again. Nothing was spent.`);
  context.noteOnce(`warning: ${notice}`);
}
