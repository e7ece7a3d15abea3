import { dollars, plural } from '../../core/text.js';
import type { DryRun } from '../../index.js';
import { buyingNotice } from '../../render/notices.js';
import { canAsk, confirmBatch } from '../confirm.js';
import { EXIT } from '../exit-codes.js';
import { type BatchFlags, batchTermsOf, outOf, type ReadFlags, type StartFlags } from '../flags.js';
import { sessionFor, withSession } from '../session.js';
import { checkOutFolder, readBatchJobs, runOptionsOf } from '../starting.js';
import { print, printJson } from '../terminal.js';
import { followBatch } from '../views/batch.js';
import { table } from '../views/table.js';

interface Flags extends StartFlags, BatchFlags, ReadFlags {
  reuse?: string;
  first?: number;
  dryRun?: boolean;
  yes?: boolean;
}

export async function batch(file: string, flags: Flags): Promise<number> {
  const { jobs, title } = await readBatchJobs(file, flags);
  const { reuse, first } = flags;
  const options = {
    ...(await runOptionsOf(flags)),
    ...batchTermsOf(flags),
    ...outOf(flags),
    title,
    file,
    reuse,
    first,
    since: flags.since || undefined,
    maxAge: flags.maxAge || undefined,
  };
  return withSession({ ...sessionFor(flags), logEndings: true }, async (longhaul) => {
    if (flags.dryRun) {
      const estimate = await longhaul.dryRunBatch(jobs, options);
      if (flags.json) printJson(estimate);
      else print(describe(estimate));
      return EXIT.ok;
    }
    await checkOutFolder(flags, [file, ...jobs.flatMap(({ attachments = [] }) => attachments)], {
      hasTable: true,
      keys: jobs.flatMap(({ id }) => id ?? []),
      compares: options.since !== undefined,
    });
    if (canAsk && !flags.yes && !flags.demo) await confirmBatch(await longhaul.dryRunBatch(jobs, options));
    return followBatch(await longhaul.batch(jobs, options), flags);
  });
}

function byColumn(columns: DryRun['buying']['columns']): string[] {
  const header = ['CELLS OF', 'KEPT', 'RESEARCHED WITH THE ROW', 'READ FROM A STORED ANSWER', 'REPAIRED'];
  const rows = columns.map(({ name, kept, withRow, fromAnswer, repaired }) => [
    name,
    kept,
    withRow,
    fromAnswer,
    repaired,
  ]);
  return rows.length > 0 ? [`\n${table([header, ...rows])}`] : [];
}

function describe(estimate: DryRun): string {
  const {
    jobs,
    reused,
    toBuy,
    prompt,
    estimatedCostUsd,
    estimatedFrom,
    rangeUsd,
    budgetUsd,
    atOnce,
    requestsPastLimit,
  } = estimate;
  const likely =
    estimatedFrom && estimatedCostUsd !== null
      ? `about ${dollars(estimatedCostUsd)}, going by the tokens of ${plural(estimatedFrom.jobs, 'completed job')} of ${estimatedFrom.batch}`
      : `roughly ${dollars(rangeUsd.low)} to ${dollars(rangeUsd.high)}, from light jobs to heavy ones. That is a guess, because no such job of this file has run. To measure it, add --first 3`;
  const budget = budgetUsd === null ? 'none' : dollars(budgetUsd);
  return [
    `${plural(jobs, 'job')}, all valid. Nothing was spent.`,
    `${reused} would be reused, and ${toBuy} bought.`,
    buyingNotice(estimate.buying),
    ...byColumn(estimate.buying.columns),
    `\nThe first prompt:\n${prompt.replace(/^(?=.)/gm, '  ')}\n`,
    `Likely cost: ${likely}.`,
    ...(estimate.cellsUpToUsd > 0
      ? [
          `Cells of reused rows come on top: up to about ${dollars(estimate.cellsUpToUsd)}, if every such row needs research.`,
        ]
      : []),
    `Ceiling: the cost limits of the jobs to buy add up to ${dollars(estimate.limitsUsd)}.`,
    `Budget: ${budget}. Up to ${plural(atOnce, 'job runs', 'jobs run')} at once.`,
    `A request in flight cannot be stopped at a price, so ${plural(requestsPastLimit, 'request')} could pass ${budgetUsd === null ? 'the ceiling' : 'the budget'}: ` +
      `about ${dollars(estimate.overshootUsd)} more, if each costs as much as a search-heavy one can.`,
  ].join('\n');
}
