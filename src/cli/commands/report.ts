import { setFlagsFromString } from 'node:v8';
import { usualReportFolder } from '../../client/folder.js';
import { locateOrNight } from '../../client/locate.js';
import { EXIT } from '../exit-codes.js';
import { handleOf, withSession } from '../session.js';
import { print } from '../terminal.js';

export async function report(name: string, flags: { out?: string }): Promise<number> {
  // Keeps memory low. Only one job is held at a time, but by default V8 lets garbage grow to four times the live heap.
  setFlagsFromString('--heap-growing-percent=30');
  const { id, kind, demo } = await locateOrNight(name);
  await withSession({ demo, standing: true }, async (longhaul) => {
    const handle = await handleOf(longhaul, { id, kind });
    print(await handle.report(flags.out ?? usualReportFolder(id)));
  });
  return EXIT.ok;
}
