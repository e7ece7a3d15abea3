import { lookUp } from '../../client/locate.js';
import { plural } from '../../core/text.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { overviewTable } from '../views/overviews.js';

export async function prune(
  ids: string[],
  flags: {
    olderThan?: string;
    dryRun?: boolean;
    demo?: boolean;
    json?: boolean;
  },
): Promise<number> {
  const demo = flags.demo ?? (ids[0] !== undefined && (await lookUp(ids[0]))?.demo);
  const options = { ...flags, ids: ids.length > 0 ? ids : undefined };
  const pruned = await withSession({ demo, standing: true }, (longhaul) => longhaul.prune(options));
  if (flags.json) printJson(pruned);
  else if (pruned.length > 0) print(overviewTable(pruned));
  const batches = pruned.filter(({ kind }) => kind === 'batch').length;
  say(
    `${flags.dryRun ? 'Would delete' : 'Deleted'} ${plural(pruned.length - batches, 'run')} and ${plural(batches, 'batch', 'batches')}.`,
  );
  return EXIT.ok;
}
