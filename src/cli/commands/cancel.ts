import { locate, lookUp } from '../../client/locate.js';
import { EXIT } from '../exit-codes.js';
import { handleOf, withSession } from '../session.js';
import { printJson, say, warn } from '../terminal.js';
import { batchLine } from '../views/batch.js';

export async function cancel(id: string, flags: { force?: boolean; json?: boolean }): Promise<number> {
  if (
    !(await lookUp(id)) &&
    (await withSession({ standing: true }, (longhaul) => longhaul.cancelStray(id, flags.force ?? false)))
  ) {
    say(`The workflow ${id} has been ended. Its id is free again.`);
    if (flags.json) printJson({ id });
    return EXIT.ok;
  }
  const { kind, demo } = await locate(id);
  return withSession({ demo }, async (longhaul) => {
    const result = await (await handleOf(longhaul, { id, kind })).cancel();
    for (const warning of result.warnings) warn(`warning: ${warning}`);
    if ('jobs' in result) say(batchLine(result));
    else if (result.status === 'cancelled')
      say(`${id} is cancelled, and keeps what it had. To continue: longhaul resume ${id}`);
    else say(`${id} had already ended as ${result.status}.`);
    if ('table' in result && result.table !== undefined)
      say(`Its table: ${batchLine(await (await longhaul.getBatch(result.table)).result())}`);
    if (flags.json) printJson(result);
    return EXIT.ok;
  });
}
