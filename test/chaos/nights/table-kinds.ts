/** The kinds of night in which a user gives commands. Each step is killed, given again, and then looked at. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import { expect } from 'vitest';
import { awayFromMidnight } from '../../support/midnight.js';
import { csvIn, textIn } from '../../support/tables.js';
import { gate } from '../../support/world.js';
import { hashesUnder } from './readers.js';
import { FACTS, MAX_AGE_DAYS } from './table-night.js';

const FIRMS = ['Alder', 'Birch', 'Cedar', 'Elm'];
const NIGHTLY = ['--since', 'last', '--max-age', `${MAX_AGE_DAYS}d`];
/** No research finds it, so a correction to it ends the same whenever it arrives. */
const UNHEARD_OF = 99;
const LONGEST_HOLD_MS = 60_000;

const columnFlags = ({ columns }) =>
  columns.flatMap(({ name, description }) => ['--column', `${name} (number): ${description}`]);

function batchOf(night, { file, out }, ...flags) {
  const check = night.isChecked ? ['--check'] : [];
  const rows = ['--template', 'Facts about {{name}}', '--key', 'name'];
  return ['batch', file, ...rows, ...columnFlags(night), ...check, '--out', out, ...flags];
}

const COLUMN_EDITS = [
  (columns, description) => [{ name: 'added', description }, ...columns],
  (columns, description) => [...columns.slice(0, 1), { name: 'added', description }],
  (columns, description) => columns.with(1, { ...columns[1], description }),
];

/** Types a value over one row's first fact, sorts the sheet, and saves it. Returns a way to give `correct` for it. */
function editSheet(night, table, name, value) {
  const [header, ...rows] = csvIn(table.out);
  const [fact] = FACTS;
  const key = night.oneOf(table.keys.filter((each) => !('was' in night.model.cell(each, fact))));
  const { value: was } = night.model.cell(key, fact);
  const typed = value ?? night.oneOf([1, 2, 3].filter((each) => each !== was));
  const column = night.columns.find(({ description }) => description === fact).name;
  rows.find((row) => row[0] === key)[header.indexOf(column)] = String(typed);
  night.save(table, name, stringify([header, ...rows.toReversed()]), { isInTheWay: name === 'results.csv' });

  const { id } = table;
  const { hash, isInTheWay } = night.usersFiles.at(-1);
  // A command that was killed may have moved the sheet to `earlier/`.
  const find = () => Object.entries(hashesUnder(table.out)).find(([, each]) => each === hash)?.[0];
  return async () => {
    night.model.correct(key, fact, typed);
    const printed = await night.terminal.give(() => [
      'correct',
      id,
      join(table.out, isInTheWay ? find() : name),
    ]);
    expect(printed.error).toBeUndefined();
    table.printed = undefined;
  };
}

/** Starts the work in the background, and resumes it each time that `wait` says that its worker has died. */
async function detached(night, table, args) {
  const { id } = await night.give(table, [...args, '--detach']);
  for (;;) {
    const printed = await night.terminal.give(['wait', id]);
    if (printed.error?.reason !== 'interrupted') {
      expect(printed.error).toBeUndefined();
      return void Object.assign(table, { id: printed.table ?? id, printed });
    }
    await night.lookAfterKill();
    await night.give(
      table,
      night.oneOf([
        ['resume', id, '--detach'],
        [...args, '--detach'],
      ]),
    );
  }
}

/** The second command begins at any moment of the first. What either printed may be out of date when both have ended. */
async function atOnce(night, first, second) {
  night.isBusy = true;
  await Promise.all([first(), sleep(night.oneOf([0, 0, 1000, 3000])).then(second)]);
  night.isBusy = false;
  for (const table of night.tables) table.printed = undefined;
}

export const TABLE_NIGHTS = {
  /** Three nights of one table. Days pass by rewriting the store's files, so it needs a folder. */
  async series(night) {
    const table = night.table(FIRMS.slice(0, 3));
    const tonight = () => night.give(table, batchOf(night, table, ...NIGHTLY));
    night.save(table, 'notes.txt', 'My notes.\n', { isInTheWay: false });
    night.save(table, 'Alder.md', 'My notes on Alder.\n', { isInTheWay: true });
    await night.step('the first night', tonight);
    await night.step('a correction', editSheet(night, table, 'results.csv'));

    night.nextDay();
    night.columns = night.oneOf(COLUMN_EDITS)(night.columns, FACTS[2]);
    const correctLater = editSheet(night, table, 'results.csv');
    await night.step('a night with edited columns', tonight);
    night.nextRound();
    await night.step('a repair', () => night.give(table, ['repair', table.id]));
    expect([...night.model.rows.values()].flatMap((row) => night.model.toRepair(row))).toEqual([]);
    await night.step("a correction from last night's sheet", correctLater);

    night.nextDay();
    await night.step('a night whose columns are renamed after a kill', async () => {
      await night.terminal.give(batchOf(night, table, ...NIGHTLY), { until: () => night.below(2) === 0 });
      night.columns = night.columns.map((column) => ({ ...column, name: `${column.name}_new` }));
      await tonight();
    });
  },

  async find(night) {
    const table = night.table(FIRMS.slice(0, 3));
    const args = ['find', `Makers ${night.name}`, ...columnFlags(night), '--out', table.out];
    night.save(table, 'list.csv', 'name\nMy own list\n', { isInTheWay: true });
    await night.step('find', () => (night.below(2) ? night.give(table, args) : detached(night, table, args)));
    const { status, items } = table.printed;
    expect([status, items.map(({ name }) => name).sort()]).toEqual(['completed', table.keys]);
    for (const key of table.keys) expect(textIn(table.out, 'list.csv')).toContain(key);
  },

  /** One job is cancelled while its Message Batch holds another that has run, and one that has not. */
  async packed(night) {
    const table = night.table(FIRMS.slice(0, 3));
    const held = gate();
    night.isChecked = true;
    night.hold = ({ key }) => (key === 'Alder' ? undefined : held.midStream());
    const cancel = async () => {
      await held.reached;
      // A Message Batch whose receipt was lost is recognised only when it has ended, and `cancel` waits for that.
      setTimeout(held.open, LONGEST_HOLD_MS).unref();
      const [batch] = await night.store.ids('batches');
      const job = (await night.store.ids('runs'))
        .filter((id) => new RegExp(`^${batch}\\.\\d+[^.]*$`).test(id))
        .at(-1);
      expect((await night.terminal.give(['cancel', job])).error).toBeUndefined();
    };
    const batch = () => night.give(table, batchOf(night, table, '--economy'));
    const both = () => atOnce(night, batch, () => cancel().finally(held.open));
    await night.step('a cancel', both, { statuses: ['completed', 'cancelled'] });
    await night.step('resume', () => night.give(table, ['resume', table.id]));
  },

  /** Two tables share a cap that covers about half of them, and go on when it is raised. */
  async cap(night) {
    await awayFromMidnight('UTC', 5);
    const tables = [night.table(FIRMS.slice(0, 2)), night.table(FIRMS.slice(2))];
    const [first, second] = tables.map((table) => () => night.give(table, batchOf(night, table)));
    const under = (usd) => async () => {
      await night.terminal.give(['spend', 'cap', String(usd)]);
      await atOnce(night, first, second);
    };
    const statuses = ['completed', 'aborted', 'not_started'];
    const { cap } = await night.step('a low cap', under(0.25), { statuses });
    expect(cap.spentUsd).toBeGreaterThanOrEqual(cap.capUsd);
    await night.step('a high cap', under(100));
  },

  async detached(night) {
    const table = night.table(FIRMS.slice(0, 3));
    night.isChecked = night.below(2) === 0;
    night.save(table, 'report.html', '<html>My own report</html>\n', { isInTheWay: true });
    await night.step('detached work', () => detached(night, table, batchOf(night, table)));
  },

  async together(night) {
    const table = night.table(FIRMS.slice(0, 2));
    const batch = () => night.give(table, batchOf(night, table));
    await night.step('one command twice', () => atOnce(night, batch, batch));
    expect(await night.store.ids('batches')).toHaveLength(1);

    // A repair refuses a batch that has been interrupted.
    const repair = async () => {
      while ((await night.terminal.give(['repair', table.id])).error?.message.includes('has not ended'))
        await sleep(2000);
    };
    night.isChecked = true;
    await night.step('a check and a repair', () => atOnce(night, batch, repair));
    expect([...night.model.rows.values()].flatMap((row) => night.model.toRepair(row))).toEqual([]);

    // The sheet is read back late in the night, so that both commands may write the folder.
    const correct = editSheet(night, table, 'mine.csv', UNHEARD_OF);
    const last = gate();
    night.columns = [...night.columns, { name: 'added', description: FACTS[2] }];
    night.hold = ({ shape }) => void (shape === 'cells' && last.open());
    const whenNearlyOver = () => last.midStream().then(correct);
    await night.step('a correction during a night', () => atOnce(night, batch, whenNearlyOver));
  },
};
