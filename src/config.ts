/** The one reader of Longhaul's environment variables. */
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import { LonghaulError } from './core/errors.js';

export type Environment = Record<string, string | undefined>;

/** Where clients and workers find each other. Give both the same. */
export interface Settings {
  /** All local state. @default `LONGHAUL_HOME`, or the platform's data folder */
  home?: string;
  /** A folder or `s3://bucket/prefix`. @default `LONGHAUL_STORE`, or `store` under the home */
  store?: string;
  /** Where variables are read from, Temporal's and Anthropic's included. @default process.env */
  env?: Environment;
  /**
   * Whether Temporal may be sent prompts, previews of answers and errors, for its UI.
   * @default `LONGHAUL_PREVIEW`, or else true, except on the embedded server of a machine with other users
   */
  preview?: boolean;
  /** Hears of slow or surprising things, such as installing Temporal or joining a run. */
  onNotice?: (message: string) => void;
  /** `onNotice` hears only of warnings. @default false */
  quiet?: boolean;
}

export interface Config extends Required<Omit<Settings, 'preview'>> {
  /** Undefined unless the user has chosen. */
  preview: boolean | undefined;
  /** For a notice that is no warning. */
  onInfo: (message: string) => void;
  /** Demo runs are kept apart from real ones. */
  demoStore: string;
  usesEmbeddedServer: boolean;
  temporalCliPath: string | undefined;
  uiUrl: string | undefined;
  pricesFile: string | undefined;
  cheapModel: string | undefined;
  apiKey: string | undefined;
  authToken: string | undefined;
  baseUrl: string | undefined;
  heartbeatInterval: string | undefined;
  /** Where a worker sends its spans, if tracing is on. */
  tracesUrl: string | undefined;
}

/** A variable that is set to nothing, as in a compose file or a cron table, is not set. */
export function variableIn(env: Environment): (name: string) => string | undefined {
  return (name) => env[name]?.trim() || undefined;
}

export function readConfig(settings: Settings = {}): Config {
  const { env = process.env, onNotice = () => undefined, quiet = false } = settings;
  const read = variableIn(env);
  const home = resolve(settings.home ?? read('LONGHAUL_HOME') ?? envPaths('longhaul', { suffix: '' }).data);
  const store = settings.store ?? read('LONGHAUL_STORE') ?? join(home, 'store');
  return {
    env,
    onNotice,
    quiet,
    onInfo: quiet ? () => undefined : onNotice,
    home,
    store: store.includes('://') ? store : resolve(store),
    preview: settings.preview ?? previewIn(env),
    demoStore: join(home, 'demo-store'),
    usesEmbeddedServer: !['TEMPORAL_ADDRESS', 'TEMPORAL_PROFILE', 'TEMPORAL_CONFIG_FILE'].some(read),
    temporalCliPath: read('TEMPORAL_CLI_PATH'),
    uiUrl: read('LONGHAUL_UI_URL')?.replace(/\/+$/, ''),
    pricesFile: read('LONGHAUL_PRICES'),
    cheapModel: read('LONGHAUL_CHEAP_MODEL'),
    apiKey: read('ANTHROPIC_API_KEY'),
    authToken: read('ANTHROPIC_AUTH_TOKEN'),
    baseUrl: read('ANTHROPIC_BASE_URL'),
    heartbeatInterval: read('LONGHAUL_HEARTBEAT_INTERVAL'),
    tracesUrl: tracesUrlIn(env),
  };
}

function previewIn(env: Environment): boolean | undefined {
  const written = variableIn(env)('LONGHAUL_PREVIEW');
  if (written === undefined) return undefined;
  if (/^(true|false)$/i.test(written)) return written.toLowerCase() === 'true';
  throw new LonghaulError(`LONGHAUL_PREVIEW must be true or false; got "${written}".`);
}

function tracesUrlIn(env: Environment): string | undefined {
  const read = variableIn(env);
  if (read('OTEL_SDK_DISABLED')?.toLowerCase() === 'true' || read('OTEL_TRACES_EXPORTER') === 'none')
    return undefined;
  return (
    read('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT') ??
    read('OTEL_EXPORTER_OTLP_ENDPOINT')?.replace(/\/*$/, '/v1/traces')
  );
}
