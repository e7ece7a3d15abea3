import type { Overview } from '../../core/job/result.js';
import { list } from '../../queries/list.js';
import { newest } from '../../queries/newest.js';
import { openStore } from '../../store/store.js';
import { EXIT } from '../exit-codes.js';
import { storeFor, withContext } from '../locate.js';
import { print, printJson, say } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

const ROWS = 50;

/** This calls the client's `list` directly: loading all that starts a run would double its time. */
export async function ls(flags: {
  status?: Overview['status'];
  tag?: string;
  search?: string;
  all?: boolean;
  demo?: boolean;
  json?: boolean;
}): Promise<number> {
  const isFull = flags.json === true || flags.all === true || (flags.status ?? flags.search) !== undefined;
  const { overviews, hasOlder } = await withContext(flags.demo, async (context) =>
    isFull ? { overviews: await list(context, flags), hasOlder: false } : newest(context, ROWS, flags.tag),
  );
  if (flags.json) printJson(overviews);
  else if (overviews.length > 0) print(overviewTable(overviews));
  else if (flags.search !== undefined) say('No run has all of those words.');
  else say(`No ${[flags.status, flags.demo && 'demo', 'runs'].filter(Boolean).join(' ')}.`);
  if (
    overviews.length === 0 &&
    !flags.demo &&
    (await (await openStore(storeFor(true))).ids('runs')).length > 0
  )
    say("The demo's runs are kept apart. To list them: longhaul ls --demo");
  const hidden = [
    hasOlder && `all but the newest ${ROWS}`,
    !isFull && overviews.some(({ kind }) => kind === 'batch') && 'the completed jobs of batches',
  ].filter(Boolean);
  if (hidden.length > 0) say(`Not shown: ${hidden.join(', and ')}. To list them: longhaul ls --all`);
  for (const { problem } of overviews) if (problem !== undefined) say(problem);
  if (!flags.json && overviews.some(({ status }) => status === 'interrupted')) {
    say('Interrupted means that no worker has it. To continue: longhaul resume --all');
    say('Work on a task queue needs `longhaul worker` on that queue, or `resume --here`.');
  }
  return EXIT.ok;
}
