/** The worker that a command brings with it, in its own process or in the background. */
import { join } from 'node:path';
import type Anthropic from '@anthropic-ai/sdk';
import { installQuietRuntime } from '../activities/quiet-runtime.js';
import { readConfig } from '../config.js';
import type { WorkerSetup } from '../core/log/executions.js';
import type { LocalWorker } from '../lifecycle/context.js';
import { isEmbedded } from '../lifecycle/temporal/server.js';
import { loadTools } from '../tools/load.js';
import { localWorker } from '../worker.js';

/** High enough for the widest batch, whose own setting is the real limit. */
const CONCURRENCY = 2000;

/** `onEnding` hears one line for each run that ends. Signals are left to the caller. */
export function workerFrom(
  setup: WorkerSetup,
  onEnding?: (line: string, status: unknown) => void,
): LocalWorker {
  return async (settings, meanwhile) => {
    installQuietRuntime(onEnding, { shutdownSignals: [] });
    const { toolsModule, mcpConfig, allowEnv, demo } = setup;
    const worker = await localWorker({
      tools: toolsModule === undefined ? [] : await loadTools(toolsModule),
      mcpConfig,
      allowEnv,
      anthropic: demo ? await demoClient(readConfig(settings).demoStore) : undefined,
      storedWorkOnly: await isEmbedded(readConfig(settings)),
      concurrency: CONCURRENCY,
    })(settings, meanwhile);
    return { ...worker, placement: { ...worker.placement, setup } };
  };
}

/** The simulator lives as long as the process. It is never given the real key. */
async function demoClient(store: string): Promise<Anthropic> {
  const [{ startSimulator }, { lastingDemoScript }] = await Promise.all([
    import('../testing/index.js'),
    import('../testing/demo.js'),
  ]);
  const script = lastingDemoScript(join(store, 'demo-nights'));
  const { url } = await startSimulator({ script, keepBodies: false });
  const sdk = await import('@anthropic-ai/sdk');
  return new sdk.Anthropic({ baseURL: url, apiKey: 'demo', authToken: null });
}
