import { Context } from '../../lifecycle/context.js';
import { list } from '../../client/inventory.js';
import type { Overview } from '../../core/result.js';
import { plural } from '../../core/text.js';
import { EXIT } from '../exit-codes.js';
import { storeFor } from '../locate.js';
import { print, printJson, say } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

/** This calls the client's `list` directly: loading all that starts a run would double its time. */
export async function ls(flags: {
  status?: Overview['status'];
  all?: boolean;
  demo?: boolean;
  json?: boolean;
}): Promise<number> {
  const context = await Context.open({ store: storeFor(flags.demo), onNotice: say });
  const overviews = await list(context, flags).finally(() => context.close());
  if (flags.json) printJson(overviews);
  else if (overviews.length > 0) printTable(overviews, flags.all ?? flags.status !== undefined);
  else
    say(
      flags.demo
        ? 'No demo runs.'
        : `No ${flags.status ? `${flags.status} ` : ''}runs. Demos are listed by: longhaul ls --demo`,
    );
  if (!flags.json && overviews.some(({ status }) => status === 'interrupted')) {
    say('Interrupted means that no worker has it. To carry on: longhaul resume --all');
    say('Work on a task queue needs `longhaul worker` on that queue, or `resume --here`.');
  }
  return EXIT.ok;
}

/** A night's completed jobs would bury everything else. */
function printTable(overviews: Overview[], showsAll: boolean): void {
  const shown = overviews.filter(({ batch, status }) => showsAll || batch === null || status !== 'completed');
  print(overviewTable(shown));
  const hidden = overviews.length - shown.length;
  if (hidden > 0)
    say(`Not shown: ${plural(hidden, 'completed job')} of batches. To list them: longhaul ls --all`);
}
