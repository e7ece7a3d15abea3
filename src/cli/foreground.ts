/** The worker inside a foreground command. */
import type Anthropic from '@anthropic-ai/sdk';
import { installQuietRuntime } from '../activities/quiet-runtime.js';
import { readConfig, type Settings } from '../config.js';
import type { WorkerSetup } from '../core/log/executions.js';
import type { LocalWorker } from '../lifecycle/context.js';
import { loadTools } from '../tools/load.js';
import { localWorker } from '../worker.js';
import { say } from './terminal.js';
import { isTerminal } from './views/live.js';
import { isEmbedded } from '../lifecycle/server.js';

/** High enough for the widest batch, whose own setting is the real limit. */
const CONCURRENCY = 2000;

export async function foreground(
  settings: Settings,
  setup: WorkerSetup,
  logEndings: boolean,
): ReturnType<LocalWorker> {
  installQuietRuntime(logEndings ? sayEnding : undefined, { shutdownSignals: [] });
  const { toolsModule, mcpConfig, allowEnv, demo } = setup;
  const tools = toolsModule === undefined ? [] : await loadTools(toolsModule);
  const anthropic = demo ? await demoClient() : undefined;
  const storedWorkOnly = await isEmbedded(readConfig(settings));
  const worker = await localWorker({
    tools,
    mcpConfig,
    allowEnv,
    anthropic,
    storedWorkOnly,
    concurrency: CONCURRENCY,
  })(settings);
  return { ...worker, placement: { ...worker.placement, setup } };
}

/** Above a terminal's bar stands only what needs attention. A log keeps every line. */
function sayEnding(line: string, status: unknown): void {
  if (!isTerminal || status !== 'completed') say(line);
}

/** The simulator lives as long as the process. It is never given the real key. */
async function demoClient(): Promise<Anthropic> {
  const [{ startSimulator }, { demoScript }] = await Promise.all([
    import('../testing/index.js'),
    import('../testing/demo.js'),
  ]);
  const { url } = await startSimulator({ script: demoScript, keepBodies: false });
  const sdk = await import('@anthropic-ai/sdk');
  return new sdk.Anthropic({ baseURL: url, apiKey: 'demo', authToken: null });
}
