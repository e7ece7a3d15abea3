import type { Command } from 'commander';
import { LonghaulError } from '../../core/errors.js';
import { dollars } from '../../core/text.js';
import { sumUsd } from '../../core/usage.js';
import type { SpendCap, SpendCapOptions, SpendOptions, SpendRow } from '../../index.js';
import { moneyColumn } from '../../render/money.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { table } from '../views/table.js';

interface Flags {
  demo?: boolean;
  json?: boolean;
}

export function spend(flags: SpendOptions & Flags): Promise<number> {
  return withSession({ demo: flags.demo, standing: true }, async (longhaul) => {
    const rows = await longhaul.spend(flags);
    if (flags.json) {
      printJson(rows);
      return EXIT.ok;
    }
    if (rows.length > 0) print(costTable(rows, flags.by));
    else if (flags.within === undefined) say('Nothing in the store has cost anything.');
    else say(`Nothing was bought within ${flags.within}.`);
    const caps = await longhaul.spendCaps();
    if (caps.length > 0) print(`\n${capTable(caps)}`);
    return EXIT.ok;
  });
}

export async function cap(amount: string | undefined, _: unknown, command: Command): Promise<number> {
  // `spend` reads the flags that both commands have.
  const { demo, json, tag } = command.optsWithGlobals<SpendCapOptions & Flags>();
  const usd = amount === undefined ? undefined : usdIn(amount);
  const caps = await withSession({ demo, standing: true }, async (longhaul) =>
    usd === undefined ? longhaul.spendCaps({ tag }) : longhaul.setSpendCap(usd, { tag }),
  );
  if (json) printJson(caps);
  else if (caps.length > 0) print(capTable(caps));
  else say('There is no cap.');
  return EXIT.ok;
}

function usdIn(amount: string): number | null {
  if (amount.toLowerCase() === 'none') return null;
  if (/^\d*\.?\d+$/.test(amount)) return Number(amount);
  throw new LonghaulError(`The cap must be a number of dollars, such as 200, or none; got "${amount}".`);
}

function costTable(rows: SpendRow[], by = 'tag'): string {
  const costs = rows.map(({ costUsd }) => costUsd);
  const money = moneyColumn([...costs, sumUsd(costs)]);
  return table([
    [by.toUpperCase(), 'RUNS', 'COST'],
    ...rows.map(({ key, runs, costUsd }) => [key ?? '(no tag)', String(runs), money(costUsd)]),
    ['(total)', '', money(sumUsd(costs))],
  ]);
}

function capTable(caps: SpendCap[]): string {
  return table([
    ['MONTH', 'TAG', 'CAP', 'SPENT', 'RESERVED', 'LEFT'],
    ...caps.map(({ month, tag, capUsd, spentUsd, reservedUsd }) => [
      month,
      tag ?? '(all work)',
      ...[capUsd, spentUsd, reservedUsd, Math.max(0, capUsd - spentUsd - reservedUsd)].map(dollars),
    ]),
  ]);
}
