// What an edit of a table buys, against buying the whole table again.
import { join } from 'node:path';
import { startLonghaul } from '../contenders.js';
import { atMost, count, figure, table } from '../markdown.js';

export async function edits(lab) {
  const rows = lab.quick ? 20 : 1000;
  const { client, taskQueue } = await startLonghaul(lab);
  const start = (...names) => {
    const columns = Object.fromEntries(names.map((name) => [name, `Its ${name}`]));
    const jobs = Array.from({ length: rows }, (_, row) => ({ prompt: `Company ${row}`, columns }));
    return client.batch(jobs, { taskQueue, concurrency: 50, file: join(lab.home, 'companies.csv') });
  };

  /** A batch's cost is of all its executions, so `costBefore` is taken off. */
  async function bought(begin, costBefore = 0) {
    const before = await lab.simulator.call('servedForTables');
    const handle = await begin();
    const { counts, jobs, costUsd } = await handle.result();
    if (counts.completed !== rows) throw new Error(`The batch ended with ${JSON.stringify(counts)}.`);
    const after = await lab.simulator.call('servedForTables');
    return {
      handle,
      research: after.research - before.research,
      cells: after.cells - before.cells,
      costUsd: costUsd - costBefore,
      empty: jobs.flatMap(({ cells }) => Object.values(cells)).filter(({ value }) => value === null).length,
    };
  }

  const whole = await bought(() => start('head', 'product', 'owner', 'ticker'));
  const removed = await bought(() => start('head', 'product', 'owner'));
  const added = await bought(() => start('head', 'product', 'owner', 'city'));
  const repaired = await bought(() => added.handle.repair().then(() => added.handle), added.costUsd);

  const line = (what, { research, cells, costUsd, empty }) => [
    what,
    count(research),
    count(cells),
    `$${costUsd.toFixed(2)}`,
    `${figure((100 * costUsd) / whole.costUsd)}%`,
    count(empty),
  ];
  return {
    title: `Edits of a table of ${count(rows)} rows`,
    body: table(
      [
        'What',
        'Research requests',
        'Requests for cells',
        'Cost',
        'Of buying everything',
        'Empty cells after',
      ],
      [
        line('Buy everything: four columns', whole),
        line('Remove a column', removed),
        line('Add one that 70% of the answers hold', added),
        line('Repair 5% of the cells, each in another row', repaired),
      ],
    ),
    targets: [
      atMost('A column removed: requests', removed.research + removed.cells, 0, count),
      atMost(
        'A column added that 70% of the answers hold: rows researched',
        added.research,
        (3 * rows) / 10,
        count,
      ),
      atMost('A repair of 5% of the cells: rows researched', repaired.research, added.empty, count),
      atMost('The same: cells left empty', repaired.empty, 0, count),
    ],
  };
}
