// A standing Longhaul worker.
import { betaTool } from '@anthropic-ai/sdk/helpers/beta/json-schema';
import { createWorker } from 'longhaul/worker';
import { readSettings, serve } from '../service.js';
import { LOOK_UP, lookUp } from './look-up.js';
import { meter } from './meter.js';

const { taskQueue, store, concurrency } = readSettings();
const tools = [betaTool({ ...LOOK_UP, run: lookUp })];
const worker = await createWorker({ taskQueue, store, concurrency, tools });
serve({ meter });
await worker.run();
