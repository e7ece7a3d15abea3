/** What a command or its background worker does after it has stored a result, and a kill can leave undone. */
import { ignoreUnreadable, LonghaulError, messageOf } from '../core/errors.js';
import type { Overview } from '../core/job/result.js';
import { allowedIn } from '../core/secrets.js';
import { hasDied } from '../local/process.js';
import { mapInOrder, type Reader } from '../queries/reader.js';
import { batchShownIn } from '../render/folder/output-folder.js';
import { tableLogOf } from '../store/list-table.js';
import { type Delivery, forgetOwed, isOwed } from '../store/owed.js';
import type { Log } from '../store/store.js';
import type { Context } from './context.js';
import { messageAfterKill, writeResults } from './delivery.js';
import { tableOf } from './list-table.js';
import { postWebhook, WebhookError, webhookUrl } from './post-webhook.js';
import { tidyAfterCrash } from './temporal/workflows.js';

export interface LeftUndone extends Overview {
  undone: (Delivery | 'table')[];
}

/** Those of these runs and batches whose process on this machine died between their result and its last step. */
export async function leftUndone({ store }: Reader, overviews: Overview[]): Promise<LeftUndone[]> {
  const look = async (overview: Overview): Promise<LeftUndone[]> => {
    const log = store.log(overview);
    const undone: LeftUndone['undone'] = [];
    for (const delivery of ['folder', 'webhook'] as const)
      if (await isOwed(store, log, delivery)) undone.push(delivery);
    // Most work has left nothing undone, which is known without reading its log.
    if (undone.length === 0 && !(log.kind === 'run' && (await tableLogOf(store, log)).state.isOpen))
      return [];
    // A demo's result is made up, so nobody misses it.
    if (!hasDiedAfterResult(await log.sync()) || log.state.execution?.setup?.demo) return [];
    if (log.kind === 'run' && (await tableOf(store, log)).isDue) undone.push('table');
    return undone.length > 0 ? [{ ...overview, undone }] : [];
  };
  const wanted = overviews.filter(({ batch, status }) => batch === null && status !== 'cancelled');
  const found = await mapInOrder(wanted, async (each) => (await look(each).catch(ignoreUnreadable)) ?? []);
  return found.flat();
}

/** Writes the folder that ended work lacks, and returns its page. Undefined if a later batch has taken the folder. */
export async function writeOwedFolder(context: Context, log: Log): Promise<string | undefined> {
  const { store } = context;
  await tidyAfterCrash(context, await log.sync());
  const { clientOut, out, at = '' } = log.state.execution ?? {};
  const folder = clientOut ?? out;
  const shownId = folder ? await batchShownIn(folder) : undefined;
  const shown = shownId === undefined ? undefined : await store.batch(shownId).sync().catch(ignoreUnreadable);
  const isTaken = (shown?.state.execution?.at ?? '') > at;
  if (folder && !isTaken) return (await writeResults(context, log, folder)).page;
  await forgetOwed(store, log, 'folder');
  return undefined;
}

/**
 * Gives one try to the webhook of a run whose process died before it got through, and says whether one was owed. `page`
 * is the run's report. After an error that may pass, the webhook stays owed.
 */
export async function callOwedWebhook(
  context: Context,
  log: Log,
  page: string | undefined,
): Promise<boolean> {
  const { store, config } = context;
  const isStillOwed = (): Promise<boolean> => isOwed(store, log, 'webhook');
  // Its worker may have called it just now, and then exited.
  if (!(await isStillOwed()) || !hasDiedAfterResult(await log.sync()) || !(await isStillOwed())) return false;
  await tidyAfterCrash(context, log);
  const { webhook, token = '', setup } = log.state.execution ?? {};
  try {
    if (webhook) {
      const message = await messageAfterKill(context, log, token, page);
      await postWebhook(webhookUrl(webhook, allowedIn(config.env, setup?.allowEnv)), message, token);
    }
  } catch (error) {
    const isFinal = error instanceof WebhookError && !error.mayPass;
    if (isFinal) await forgetOwed(store, log, 'webhook');
    const advice = isFinal ? '' : ' To try again: longhaul resume --all';
    throw new LonghaulError(`${messageOf(error).replace(/\.?$/, '.')}${advice}`, { cause: error });
  }
  await forgetOwed(store, log, 'webhook');
  return Boolean(webhook);
}

function hasDiedAfterResult({ state: { execution, result } }: Log): boolean {
  return result !== undefined && hasDied(execution?.owner);
}
