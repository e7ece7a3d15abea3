// The floor: a Temporal worker on its defaults, whose activities store nothing.
import { fileURLToPath } from 'node:url';
import { NativeConnection, Worker } from '@temporalio/worker';
import { readSettings, serve } from '../service.js';
import { goesOn, takeTurn } from './conversation.js';
import { meter } from './meter.js';

/** In memory, so that a request is the same as Longhaul's and history holds none of it. */
const conversations = new Map();

async function request(prompt) {
  if (!conversations.has(prompt)) conversations.set(prompt, [{ role: 'user', content: prompt }]);
  return goesOn(await takeTurn(conversations.get(prompt)));
}

const { address, taskQueue } = readSettings();
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('bare-workflows.js', import.meta.url)),
  activities: { request, nothing: async () => undefined },
});
serve({ meter });
await worker.run();
