import { readConfig } from '../../config.js';
import { ensureServer, stopServer } from '../../local/server.js';
import { EXIT } from '../exit-codes.js';
import { print, say } from '../terminal.js';

export async function up(): Promise<number> {
  const { home, temporalCliPath: cliPath, usesEmbeddedServer } = readConfig();
  const { address, uiUrl, pid } = await ensureServer({ home, cliPath, onNotice: say });
  print(`Temporal is up at ${address} (process ${pid}). Its UI is at ${uiUrl}`);
  if (!usesEmbeddedServer)
    say('The TEMPORAL_ variables name another server, which the other commands use instead.');
  else {
    // Listing the schedules puts back any that a lost database held.
    const { withSession } = await import('../session.js');
    await withSession({ standing: true }, ({ schedules }) => schedules.list());
  }
  return EXIT.ok;
}

export async function down(): Promise<number> {
  print(
    (await stopServer(readConfig().home))
      ? 'Temporal has stopped. Its histories are kept, and any worker waits for `longhaul up`.'
      : 'Temporal was not running.',
  );
  return EXIT.ok;
}
