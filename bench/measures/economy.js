// How many Message Batches a checked table makes with --economy, and how often one job waits in a row.
import { startLonghaul } from '../contenders.js';
import { atMost, count, duration, table } from '../markdown.js';
import { metered } from '../sampling.js';

export async function economy(lab) {
  const longhaul = await startLonghaul(lab);
  const { client, taskQueue } = longhaul;

  async function checkedTable(rows, pages) {
    const jobs = Array.from({ length: rows }, (_, row) => ({
      prompt: `Plant ${row} of ${rows}, from ${pages} pages`,
      columns: { state: 'Is it open?' },
      check: true,
    }));
    const began = Date.now();
    const { ms, cpuMs } = await metered(longhaul, async () => {
      const result = await (await client.batch(jobs, { taskQueue, economy: true })).result();
      const unchecked = result.jobs.filter(({ cells }) => cells?.state.verdict !== 'supported');
      if (unchecked.length > 0) throw new Error(`${unchecked.length} jobs have no checked cell.`);
    });
    return { rows, pages, ms, cpuMs, ...(await lab.simulator.call('since', began)) };
  }

  // Each of one job's Message Batches needs the results of the one before.
  const one = await checkedTable(1, 20);
  const many = await checkedTable(lab.quick ? 10 : 300, lab.pages);
  return {
    title: 'A table with a column and a check, with `--economy`',
    body: table(
      [
        'Jobs',
        'Pages that each cites',
        'Requests',
        'Message Batches',
        'Calls to the API',
        'Time',
        'Worker CPU',
      ],
      [one, many].map(({ rows, pages, served, messageBatches, calls, ms, cpuMs }) => [
        ...[rows, pages, served, messageBatches, calls].map(count),
        duration(ms),
        duration(cpuMs),
      ]),
    ),
    targets: [
      atMost('Economy: waits in a row for one job', one.messageBatches, 4, count),
      atMost(
        `Economy: Message Batches for ${many.rows} jobs of ${many.pages} pages`,
        many.messageBatches,
        60,
        count,
      ),
    ],
  };
}
