import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { locateOrNight } from '../../client/locate.js';
import { distinctFileNames } from '../../render/folder/file-names.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print } from '../terminal.js';

export async function report(name: string, flags: { out?: string }): Promise<number> {
  // Only one job is held at a time, but V8 would let the garbage of the others grow to four times that.
  setFlagsFromString('--heap-growing-percent=30');
  const { id, kind, demo } = await locateOrNight(name);
  await withSession({ demo, standing: true }, async (longhaul) => {
    const handle = kind === 'run' ? await longhaul.getRun(id) : await longhaul.getBatch(id);
    print(await handle.report(flags.out ?? resolve(...distinctFileNames([`report-${id}`]))));
  });
  return EXIT.ok;
}
