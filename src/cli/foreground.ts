/** The worker inside a foreground command. */
import type Anthropic from '@anthropic-ai/sdk';
import { DefaultLogger, type LogEntry, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import type { LocalWorker } from '../client/context.js';
import type { Settings } from '../config.js';
import { RUN_ENDED } from '../core/outcome.js';
import type { WorkerSetup } from '../core/records.js';
import { logfmt } from '../core/text.js';
import { loadTools } from '../tools/load.js';
import { localWorker } from '../worker.js';
import { ownFields } from './log-fields.js';
import { say } from './terminal.js';

/** High enough for the widest batch, whose own setting is the real limit. */
const CONCURRENCY = 2000;
let hasRuntime = false;

export async function foreground(
  settings: Settings,
  setup: WorkerSetup,
  logEndings: boolean,
): ReturnType<LocalWorker> {
  if (!hasRuntime) installRuntime(logEndings);
  hasRuntime = true;
  const { toolsModule, mcpConfig, allowEnv, demo } = setup;
  const tools = toolsModule === undefined ? [] : await loadTools(toolsModule);
  const anthropic = demo ? await demoClient() : undefined;
  const worker = await localWorker({ tools, mcpConfig, allowEnv, anthropic, concurrency: CONCURRENCY })(
    settings,
  );
  return { ...worker, placement: { ...worker.placement, setup } };
}

/** Temporal's own log is left out: all that matters of it reaches the user as progress or as the result. */
function installRuntime(logEndings: boolean): void {
  const write = ({ message, meta }: LogEntry): void => {
    if (logEndings && message === RUN_ENDED) say(logfmt(ownFields(meta)));
  };
  Runtime.install({
    logger: new DefaultLogger('INFO', write),
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
    shutdownSignals: [],
  });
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
