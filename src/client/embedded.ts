/** The home's own Temporal server, for those who start and stop it by hand. */
import { readConfig, type Settings } from '../config.js';
import { type EmbeddedServer, ensureServer, stopServer } from '../local/server.js';

interface StartedServer extends EmbeddedServer {
  /** False if the variables name another server. */
  isUsed: boolean;
}

export async function startEmbeddedServer(settings: Settings = {}): Promise<StartedServer> {
  const { home, temporalCliPath: cliPath, usesEmbeddedServer, onInfo } = readConfig(settings);
  const server = await ensureServer({ home, cliPath, onNotice: onInfo });
  return { ...server, isUsed: usesEmbeddedServer };
}

/** Says whether it was running. */
export function stopEmbeddedServer(): Promise<boolean> {
  return stopServer(readConfig().home);
}
