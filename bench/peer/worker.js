// A worker with Temporal's Vercel AI SDK plugin, on its defaults.
import { fileURLToPath } from 'node:url';
import { createAnthropic } from '@ai-sdk/anthropic';
import { AiSdkPlugin } from '@temporalio/vercel-ai-sdk';
import { NativeConnection, Worker } from '@temporalio/worker';
import { readSettings, serve } from '../service.js';
import { lookUp } from '../workers/look-up.js';
import { meter } from '../workers/meter.js';
import { folderStorage } from './folder-storage.js';

const { address, taskQueue, store, externalStorage } = readSettings();
const modelProvider = createAnthropic({ baseURL: `${process.env.ANTHROPIC_BASE_URL}/v1` });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL('workflows.js', import.meta.url)),
  plugins: [new AiSdkPlugin({ modelProvider })],
  activities: { lookUp },
  ...(externalStorage && { dataConverter: { externalStorage: await folderStorage(store) } }),
});
serve({ meter });
await worker.run();
