/** The home's own Temporal server, for those who start and stop it by hand. */
import { readConfig, type Settings } from '../config.js';
import { ensureServer, stopServer } from '../local/server.js';

interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
  /** False if the variables name another server. */
  isUsed: boolean;
}

export async function startEmbeddedServer(settings: Settings = {}): Promise<EmbeddedServer> {
  const { home, temporalCliPath: cliPath, usesEmbeddedServer, onInfo } = readConfig(settings);
  const { address, uiUrl, pid } = await ensureServer({ home, cliPath, onNotice: onInfo });
  return { address, uiUrl, pid, isUsed: usesEmbeddedServer };
}

/** Says whether it was running. */
export function stopEmbeddedServer(): Promise<boolean> {
  return stopServer(readConfig().home);
}
