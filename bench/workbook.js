// Peak memory of writing a workbook whose cells have notes: Longhaul's writer, and the library that reads workbooks.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const COLUMNS = 5;
const noteOf = (row, column) => `${row} ${column} ${'A quote from the source. '.repeat(10)}`;
const each = (count, make) => Array.from({ length: count }, (_, at) => make(at));

const writers = {
  async longhaul(rows) {
    const { Workbook } = await import('../dist/render/sheet/workbook.js');
    const folder = mkdtempSync(join(tmpdir(), 'longhaul-bench-'));
    const workbook = new Workbook(folder);
    const sheet = workbook.addSheet({
      name: 'Results',
      columns: each(COLUMNS, (at) => ({ title: `c${at}` })),
    });
    for (let row = 0; row < rows; row++)
      await sheet.add([each(COLUMNS, (at) => ({ value: row, note: noteOf(row, at) }))]);
    await workbook.write(async () => undefined);
    await workbook.remove();
    rmSync(folder, { recursive: true });
  },
  async hucre(rows) {
    const { writeXlsx } = await import('hucre/xlsx');
    const cells = each(rows, (row) =>
      each(COLUMNS, (at) => [`${row},${at}`, { value: row, comment: { text: noteOf(row, at) } }]),
    );
    const values = each(rows, (row) => each(COLUMNS, () => row));
    await writeXlsx({ sheets: [{ name: 'Results', rows: values, cells: new Map(cells.flat()) }] });
  },
};

const [writer, rows] = process.argv.slice(2);
if (writer) {
  await writers[writer](Number(rows));
  console.log(`${writer}, ${rows} rows: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
} else {
  for (const name of Object.keys(writers))
    for (const count of ['1000', '10000'])
      execFileSync(process.execPath, [process.argv[1], name, count], { stdio: 'inherit' });
}
