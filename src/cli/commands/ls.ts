import { browse } from '../../client/browse.js';
import { hasDemos, storeFor } from '../../client/locate.js';
import type { Overview } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { print, printJson, say, warn } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

const ROWS = 50;

const MEANINGS = {
  waiting:
    'Waiting means that no worker polls its task queue. Start `longhaul worker` on that queue, or: longhaul resume --all --here',
  interrupted: 'Interrupted means that no worker has it. To continue: longhaul resume --all',
};

export async function ls(flags: {
  status?: Overview['status'];
  tag?: string;
  search?: string;
  all?: boolean;
  demo?: boolean;
  json?: boolean;
}): Promise<number> {
  const isFull = flags.json === true || flags.all === true || (flags.status ?? flags.search) !== undefined;
  const { overviews, hasOlder } = await browse(
    { store: storeFor(flags.demo), onNotice: warn },
    async (browser) =>
      isFull ? { overviews: await browser.list(flags), hasOlder: false } : browser.newest(ROWS, flags.tag),
  );
  if (flags.json) printJson(overviews);
  else if (overviews.length > 0) print(overviewTable(overviews));
  else if (flags.search !== undefined) say('No run has all of those words.');
  else say(`No ${[flags.status, flags.demo && 'demo', 'runs'].filter(Boolean).join(' ')}.`);
  if (overviews.length === 0 && !flags.demo && (await hasDemos()))
    say("The demo's runs are kept apart. To list them: longhaul ls --demo");
  const hidden = [
    hasOlder && `all but the newest ${ROWS}`,
    !isFull && overviews.some(({ kind }) => kind === 'batch') && 'the completed jobs of batches',
  ].filter(Boolean);
  if (hidden.length > 0) say(`Not shown: ${hidden.join(', and ')}. To list them: longhaul ls --all`);
  for (const { problem } of overviews) if (problem !== undefined) warn(problem);
  for (const [status, meaning] of Object.entries(MEANINGS))
    if (!flags.json && overviews.some((overview) => overview.status === status)) say(meaning);
  return EXIT.ok;
}
