import type { Overview } from '../../core/job/result.js';
import { plural } from '../../core/text.js';
import { list } from '../../queries/list.js';
import { openStore } from '../../store/store.js';
import { EXIT } from '../exit-codes.js';
import { storeFor, withContext } from '../locate.js';
import { print, printJson, say } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

/** This calls the client's `list` directly: loading all that starts a run would double its time. */
export async function ls(flags: {
  status?: Overview['status'];
  tag?: string;
  all?: boolean;
  demo?: boolean;
  json?: boolean;
}): Promise<number> {
  const overviews = await withContext(flags.demo, (context) => list(context, flags));
  if (flags.json) printJson(overviews);
  else if (overviews.length > 0) printTable(overviews, flags.all ?? flags.status !== undefined);
  else say(`No ${[flags.status, flags.demo && 'demo', 'runs'].filter(Boolean).join(' ')}.`);
  if (
    overviews.length === 0 &&
    !flags.demo &&
    (await (await openStore(storeFor(true))).ids('runs')).length > 0
  )
    say("The demo's runs are kept apart. To list them: longhaul ls --demo");
  for (const { problem } of overviews) if (problem !== undefined) say(problem);
  if (!flags.json && overviews.some(({ status }) => status === 'interrupted')) {
    say('Interrupted means that no worker has it. To continue: longhaul resume --all');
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
