import { getClient, log as logger } from '@temporalio/activity';
import type { Ref } from '../core/protocol.js';
import { Context } from '../lifecycle/context.js';
import { startTable } from '../lifecycle/list-table.js';
import type { Dependencies } from './dependencies.js';

/** Starts a list's table on a standing worker, since there may be no command waiting when the search ends. */
export async function startListTable({ store }: Dependencies, { id, execution: token }: Ref): Promise<void> {
  const list = await store.run(id).sync();
  const { execution } = list.state;
  if (execution?.token !== token) return;
  const context = Context.inWorker(store, getClient(), execution, (message) => {
    logger.info(message, { id });
  });
  await startTable(context, list, execution.taskQueue);
}
