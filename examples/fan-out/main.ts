// Longhaul runs as children of your own workflow, on your own worker.
// `npx --no longhaul up` prints the address:
//   TEMPORAL_ADDRESS=127.0.0.1:7233 npx --no jiti examples/fan-out/main.ts "First question" "Second question"
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createActivities } from 'longhaul/worker';
import type { briefing } from './workflows.js';

const taskQueue = `briefings-${randomUUID()}`;
const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const longhaul = await createActivities();
const worker = await Worker.create({
  connection,
  taskQueue,
  workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)),
  activities: longhaul.activities,
  // A cancellation reaches a model call only with a heartbeat.
  maxHeartbeatThrottleInterval: '1 second',
});

const summary = new Client({ connection }).workflow.execute<typeof briefing>('briefing', {
  taskQueue,
  workflowId: taskQueue,
  args: [process.argv.slice(2)],
});
console.log(await worker.runUntil(summary));
await longhaul.close();
await connection.close();
