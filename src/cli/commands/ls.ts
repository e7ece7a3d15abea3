import { Context } from '../../client/context.js';
import { list } from '../../client/inventory.js';
import type { Overview } from '../../core/result.js';
import { EXIT } from '../exit-codes.js';
import { storeFor } from '../locate.js';
import { print, printJson, say } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

/** This calls the client's `list` directly: loading all that starts a run would double its time. */
export async function ls(flags: {
  status?: Overview['status'];
  demo?: boolean;
  json?: boolean;
}): Promise<number> {
  const context = await Context.open({ store: storeFor(flags.demo), onNotice: say });
  const overviews = await list(context, flags).finally(() => context.close());
  if (flags.json) printJson(overviews);
  else if (overviews.length > 0) print(overviewTable(overviews));
  else
    say(
      flags.demo
        ? 'No demo runs.'
        : `No ${flags.status ? `${flags.status} ` : ''}runs. Demos are listed by: longhaul ls --demo`,
    );
  if (!flags.json && overviews.some(({ status }) => status === 'interrupted')) {
    say('Interrupted means that no worker has it. To carry on: longhaul resume --all');
  }
  return EXIT.ok;
}
