/** `show --follow`: the progress of what another process is running, and then what `show` prints. */
import { locateOrNight } from '../../client/locate.js';
import { dollars } from '../../core/text.js';
import { withSession } from '../session.js';
import { say } from '../terminal.js';
import { watchRun } from '../views/run.js';
import { show } from './show.js';

export async function follow(name: string, flags: { json?: boolean }): Promise<number> {
  const { id, kind, demo } = await locateOrNight(name);
  await withSession({ demo, standing: true }, async (longhaul) => {
    if (kind === 'batch') {
      let shown = -1;
      for await (const { done, jobs, spentUsd } of (await longhaul.getBatch(id)).progress()) {
        if (done !== shown) say(`${done}/${jobs} done · ${dollars(spentUsd)}`);
        shown = done;
      }
      return;
    }
    const handle = await longhaul.getRun(id);
    const { result } = await handle.details();
    if (!result) await watchRun(handle);
  });
  return show(id, flags);
}
