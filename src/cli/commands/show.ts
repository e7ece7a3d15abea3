import { dollars } from '../../core/text.js';
import type { BatchHandle } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { locateShown } from '../nights.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { watchRun } from '../views/run.js';
import { sections } from '../views/sections.js';
import { batchJson, batchSections } from '../views/show-batch.js';
import { runSections } from '../views/show-run.js';

export async function show(name: string, flags: { json?: boolean; follow?: boolean }): Promise<number> {
  const { id, kind, demo } = await locateShown(name, { timeout: flags.follow ? undefined : '0s' });
  await withSession({ demo, standing: true }, async (longhaul): Promise<void> => {
    if (kind === 'run') {
      const handle = await longhaul.getRun(id);
      if (flags.follow && !(await handle.details()).result) await watchRun(handle);
      const details = await handle.details();
      if (flags.json) printJson(details);
      else print(sections(runSections(details)));
    } else {
      const handle = await longhaul.getBatch(id);
      if (flags.follow) await sayProgress(handle);
      const report = await handle.gather({ withCells: flags.json });
      const { digest } = report;
      if (flags.json) printJson(batchJson(report, digest));
      else print(sections(await batchSections(report, digest)));
    }
  });
  return EXIT.ok;
}

async function sayProgress(handle: BatchHandle): Promise<void> {
  let shown = -1;
  for await (const { done, jobs, spentUsd } of handle.progress()) {
    if (done !== shown) say(`${done}/${jobs} done · ${dollars(spentUsd)}`);
    shown = done;
  }
}
