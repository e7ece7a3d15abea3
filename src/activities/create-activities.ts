/** Builds what activities need from a worker's options, and checks all of it before anything is spent. */
import { DEFAULT_TIMINGS, type Timings } from './dependencies.js';
import { activitiesFor } from './index.js';
import { RunLogs } from './run-logs.js';
import { searchableCheck } from './searchable.js';
import type { Tracing } from './tracing/tracing.js';
import { accessFrom, accessThrough, type ClaudeClient } from '../claude/access.js';
import { pricesWith, readPrices } from '../jobs/prices.js';
import type { Prices } from '../core/prices.js';
import { type Config, readConfig, type Settings } from '../config.js';
import { messageOf } from '../core/errors.js';
import { explainMissing } from '../core/optional-packages.js';
import { PROVIDERS } from '../core/conversation/providers.js';
import { CHEAP_MODEL } from '../core/job/job.js';
import { allowedIn } from '../core/secrets.js';
import { RecentWrites } from '../store/recent-writes.js';
import { openStore, Store } from '../store/store.js';
import type { Tool } from '../tools/durable.js';
import { Toolbox } from '../tools/toolbox.js';
import { allowsPreviews } from '../lifecycle/temporal/server.js';

export interface ActivityOptions extends Settings {
  tools?: readonly Tool[];
  /** The path of a JSON file with `mcpServers`, whose tools are offered too. */
  mcpConfig?: string;
  /** Your own client, or a cloud's. Its retries are switched off for model calls. @default one made from the environment */
  anthropic?: ClaudeClient;
  /** The variables that jobs may name as `${NAME}` in credential fields. */
  allowEnv?: readonly string[];
  /** Rates by model id, on top of the list prices. @default the file that `LONGHAUL_PRICES` names */
  prices?: Prices;
  /**
   * Refuse jobs that come from a workflow, as by `runResearch`, and nights that are neither due nor triggered through
   * Longhaul. Set it where people who must not spend the key can reach Temporal. @default false
   */
  storedWorkOnly?: boolean;
  /** Fills cells, checks claims and compares answers. @default `LONGHAUL_CHEAP_MODEL`, or 'claude-haiku-5-5' */
  cheapModel?: string;
  /** @internal */
  timings?: Partial<Timings>;
}

export interface LonghaulActivities {
  /** Pass these to Temporal's `Worker.create`, beside your own. */
  activities: object;
  /** Stores the receipt of any Message Batch that is being sent, stops the MCP servers, closes the tools and sends the last spans. */
  close(): Promise<void>;
  /** @internal Loads what the first model call will need. */
  warmUp: () => Promise<unknown>;
}

/** Longhaul's activities, for a Temporal worker that you create yourself. */
export async function createActivities(options: ActivityOptions = {}): Promise<LonghaulActivities> {
  const config = readConfig(options);
  const recentWrites = new RecentWrites();
  const store = new Store(recentWrites.around((await openStore(config.store)).storage));
  const tracing = await tracingFor(config, store);
  const claude = options.anthropic
    ? accessThrough(options.anthropic)
    : accessFrom(config, tracing && { tracerProvider: tracing.provider, propagation: false });
  // Only a cloud's own package can say whether it is set up.
  if (claude.provider !== PROVIDERS.anthropic) await claude.client();
  const prices = pricesWith(options.prices ?? (await readPrices(config)), claude.priceFactor);
  const secrets = allowedIn(config.env, options.allowEnv);
  const timings = { ...DEFAULT_TIMINGS, ...options.timings };

  const mcp =
    options.mcpConfig === undefined ? undefined : await connectMcpServers(options.mcpConfig, config);
  const tools = options.tools ?? [];
  try {
    const toolbox = new Toolbox([...tools, ...(mcp?.tools ?? [])], {
      secrets: [...Object.values(secrets), ...claude.credentials, config.apiKey, config.authToken],
      warn: config.onNotice,
    });
    const closers: (() => Promise<void>)[] = [];
    const activities = activitiesFor({
      store,
      recentWrites,
      logs: new RunLogs(store),
      claude,
      toolbox,
      prices,
      cheapModel: options.cheapModel ?? config.cheapModel ?? CHEAP_MODEL,
      secrets,
      timings,
      isSearchable: searchableCheck(),
      storedWorkOnly: options.storedWorkOnly ?? false,
      onClose: (close) => closers.push(close),
      preview: await allowsPreviews(config),
    });
    return {
      activities: tracing?.traced(activities) ?? activities,
      // Node loads its `fetch` when any part of it is first used.
      warmUp: () => claude.client().then(() => new Headers()),
      close: async () => {
        await Promise.allSettled([
          ...closers.map((close) => close()),
          mcp?.close(),
          tracing?.flush(),
          ...tools.map(async (tool) => tool.close?.()),
        ]);
      },
    };
  } catch (error) {
    await mcp?.close();
    throw error;
  }
}

/** The variables are often set for a whole cluster, so what is wrong with them must not stop the work. */
async function tracingFor(config: Config, store: Store): Promise<Tracing | undefined> {
  if (config.tracesUrl === undefined) return undefined;
  try {
    const { startTracing } = await import('./tracing/tracing.js').catch(explainMissing('It'));
    return startTracing(config.tracesUrl, config, store);
  } catch (error) {
    config.onNotice(`Tracing is off. ${messageOf(error)}`);
    return undefined;
  }
}

async function connectMcpServers(
  path: string,
  { env }: Config,
): Promise<{ tools: Tool[]; close(): Promise<void> }> {
  const { connectMcp, readMcpConfig } = await import('../tools/mcp.js').catch(explainMissing('MCP'));
  return connectMcp(await readMcpConfig(path, env), env);
}
