// The floor of a foreground command: one process that starts a worker, runs one workflow and leaves.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { activities as bare } from './bare-activities.js';

const [address, codePath, prompt, store] = process.argv.slice(2);
const activities = store === undefined ? bare : { ...bare, request: await durably(bare.request) };
const taskQueue = randomUUID();
const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({ connection, taskQueue, workflowBundle: { codePath }, activities });
const { workflow } = new Client({ connection });
await worker.runUntil(workflow.execute('pauses', { workflowId: taskQueue, taskQueue, args: [{ prompt }] }));
await connection.close();

/** Syncs one small file to disk before each request and one after it, as Longhaul does an attempt and its response. */
async function durably(request) {
  const storage = (await import('../../dist/store/folder.js')).folderStorage(store);
  const write = () => storage.create(`${taskQueue}/${randomUUID()}`, Buffer.alloc(1000));
  return async (asked) => {
    await write();
    const hasMore = await request(asked);
    await write();
    return hasMore;
  };
}
