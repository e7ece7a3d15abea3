// The floor of a foreground command: one process that starts a worker, runs one workflow and leaves.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { activities as inMemory, durableActivities } from './bare-activities.js';

const [address, codePath, prompt, store] = process.argv.slice(2);
const activities = store === undefined ? inMemory : await durableActivities(store);
const taskQueue = randomUUID();
const connection = await NativeConnection.connect({ address });
const worker = await Worker.create({ connection, taskQueue, workflowBundle: { codePath }, activities });
const { workflow } = new Client({ connection });
const name = store === undefined ? 'pauses' : 'durablePauses';
await worker.runUntil(workflow.execute(name, { workflowId: taskQueue, taskQueue, args: [{ prompt }] }));
await connection.close();
