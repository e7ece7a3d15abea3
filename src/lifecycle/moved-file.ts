/** Tells the user, before anything is spent or overwritten, what a batch file has left behind at another path. */
import { LonghaulError } from '../core/errors.js';
import type { FormerFile } from '../core/job/buying.js';
import { batchShownIn } from '../render/folder/output-folder.js';
import { formerFileNotice, formerFileOfScheduleNotice } from '../render/notices.js';
import { formerFileOf } from '../series/former-file.js';
import type { SeriesRequest } from '../series/request.js';
import type { BatchSettingOptions } from './batch-plan.js';
import type { Context } from './context.js';
import { lastNightOf } from './schedules/due-nights.js';

/** A moved table that is being kept, by corrections or a max age, is refused. Anything else gets a warning. */
export async function checkNotMoved(
  context: Context,
  request: SeriesRequest,
  { out, clientOut }: BatchSettingOptions,
): Promise<void> {
  const former = await formerFileOf(context.store, request, await shownIn(clientOut ?? out));
  if (!former) return;
  const notice = formerFileNotice(former, request.again);
  if (isRefused(former, request) && !request.again)
    throw new LonghaulError(`${notice} To start afresh, add --again. Nothing was spent.`);
  context.noteOnce(`warning: ${notice}`);
}

/** The same for a schedule that is about to be saved. */
export async function checkScheduleNotMoved(
  context: Context,
  name: string,
  request: SeriesRequest,
  out: string | null,
): Promise<void> {
  const { store } = context;
  const night = await lastNightOf(store, name);
  const former = await formerFileOf(store, request, night?.id ?? (await shownIn(out)));
  // A schedule takes along the answers and the corrections of its own nights.
  if (!former || former.file === night?.header.file) return;
  const notice = formerFileOfScheduleNotice(former);
  if (isRefused(former, request))
    throw new LonghaulError(
      `${notice} To start afresh, give it --again in place of --reuse. Nothing was saved.`,
    );
  context.noteOnce(`warning: ${notice}`);
}

function isRefused({ isGone, corrections }: FormerFile, { maxAgeMs }: SeriesRequest): boolean {
  return isGone && (corrections > 0 || maxAgeMs !== undefined);
}

/** A worker's folder may be on another machine, or closed to this user. */
async function shownIn(folder: string | null | undefined): Promise<string | undefined> {
  return folder ? batchShownIn(folder).catch(() => undefined) : undefined;
}
