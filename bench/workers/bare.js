// The floor: a Temporal worker on its defaults, whose activities store nothing unless it is durable.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { readSettings, serve } from '../service.js';
import { activities, durableActivities } from './bare-activities.js';
import { meter } from './meter.js';

const { address, taskQueue, concurrency, isDurable, store } = readSettings();
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('bare-workflows.js', import.meta.url)),
  activities: isDurable ? await durableActivities(store) : activities,
  defaultHeartbeatThrottleInterval: '1 second',
  maxConcurrentActivityTaskExecutions: concurrency,
});
serve({ meter });
await worker.run();
