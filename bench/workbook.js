// Peak memory of writing a sheet of quotes and links: Longhaul's writer, and the library that reads workbooks.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const quoteOf = (row) => `${row} ${'A quote from the source. '.repeat(10)}`;
const linkOf = (row) => `https://example.com/${row}`;

const writers = {
  async longhaul(count) {
    const { Workbook } = await import('../dist/render/sheet/workbook.js');
    const folder = mkdtempSync(join(tmpdir(), 'longhaul-bench-'));
    const workbook = new Workbook(folder);
    const sheet = workbook.addSheet({ name: 'Evidence', columns: [{ title: 'quote' }, { title: 'link' }] });
    for (let row = 0; row < count; row++)
      await sheet.add([[{ value: quoteOf(row) }, { value: linkOf(row), link: linkOf(row) }]]);
    await workbook.write(async () => undefined);
    await workbook.remove();
    rmSync(folder, { recursive: true });
  },
  async hucre(count) {
    const { writeXlsx } = await import('hucre/xlsx');
    const rows = Array.from({ length: count }, (_, row) => [quoteOf(row), linkOf(row)]);
    const cells = new Map(
      rows.map(([, value], row) => [`${row},1`, { value, hyperlink: { target: value } }]),
    );
    await writeXlsx({ sheets: [{ name: 'Evidence', rows, cells }] });
  },
};

const [writer, rows] = process.argv.slice(2);
if (writer) {
  await writers[writer](Number(rows));
  console.log(`${writer}, ${rows} rows: ${Math.round(process.resourceUsage().maxRSS / 1024)} MB`);
} else {
  for (const name of Object.keys(writers))
    for (const count of ['5000', '50000'])
      execFileSync(process.execPath, [process.argv[1], name, count], { stdio: 'inherit' });
}
