import { startEmbeddedServer, stopEmbeddedServer } from '../../client/embedded.js';
import { EXIT } from '../exit-codes.js';
import { print, say, warn } from '../terminal.js';

export async function up(): Promise<number> {
  const { address, uiUrl, pid, isUsed } = await startEmbeddedServer({ onNotice: say });
  print(`Temporal is up at ${address} (process ${pid}). Its UI is at ${uiUrl}`);
  if (!isUsed) warn('The TEMPORAL_ variables name another server, which the other commands use instead.');
  else {
    // Listing the schedules also restores them, in case Temporal's database was lost.
    const { withSession } = await import('../session.js');
    await withSession({ standing: true }, ({ schedules }) => schedules.list());
  }
  return EXIT.ok;
}

export async function down(): Promise<number> {
  print(
    (await stopEmbeddedServer())
      ? 'Temporal has stopped. Its histories are kept, and any worker waits for `longhaul up`.'
      : 'Temporal was not running.',
  );
  return EXIT.ok;
}
