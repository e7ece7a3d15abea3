import { sumUsd } from '../../core/usage.js';
import type { SpendOptions } from '../../index.js';
import { moneyColumn } from '../../render/money.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say, table } from '../terminal.js';

export async function spend(flags: SpendOptions & { demo?: boolean; json?: boolean }): Promise<number> {
  const rows = await withSession({ demo: flags.demo, standing: true }, (longhaul) => longhaul.spend(flags));
  if (flags.json) {
    printJson(rows);
  } else if (rows.length === 0) {
    say(
      flags.within === undefined
        ? 'Nothing in the store has cost anything.'
        : `Nothing was bought within ${flags.within}.`,
    );
  } else {
    const costs = rows.map(({ costUsd }) => costUsd);
    const money = moneyColumn([...costs, sumUsd(costs)]);
    print(
      table([
        [(flags.by ?? 'tag').toUpperCase(), 'RUNS', 'COST'],
        ...rows.map(({ key, runs, costUsd }) => [key ?? '(no tag)', String(runs), money(costUsd)]),
        ['(total)', '', money(sumUsd(costs))],
      ]),
    );
  }
  return EXIT.ok;
}
