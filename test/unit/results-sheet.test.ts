import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unzipSync } from 'fflate';
import { readXlsx } from 'hucre/xlsx';
import readWorkbook from 'read-excel-file/node';
import { expect, it } from 'vitest';
import { ProgressBar } from '../../src/cli/views/progress-bar.js';
import { checkJob } from '../../src/jobs/schema.js';
import { jobHtml } from '../../src/render/html/job.js';
import { writeOutputFolder } from '../../src/render/folder/output-folder.js';
import { SheetLayout } from '../../src/render/sheet/layout.js';
import { asWritten, grouped } from '../../src/render/sheet/values.js';
import { Workbook } from '../../src/render/sheet/workbook.js';
import { cellOf, reportJob, reportOf, tableOf } from '../fixtures/reports.js';
import { csvIn, textIn } from '../support/tables.js';
import { scratchFile } from '../fixtures/scratch-files.js';

const tempFolder = () => dirname(scratchFile('mine.txt', ''));

it('keeps text as text, says where it was cut, and makes columns of an output', async () => {
  const row = [
    ['name', '宁德 <&>, "x"\n;=1'],
    ['sum', '@SUM(A1)'],
    ['loss', '-5'],
  ];
  const jobs = [
    reportJob('long', { text: '😀'.repeat(20_000), job: { row } }),
    reportJob('typed', { result: { output: { ok: true, tags: ['a'] } }, job: { row } }),
    reportJob('half', { status: 'aborted', reason: 'max_cost', job: { row } }),
  ];
  const layout = new SheetLayout(false);
  layout.add({ row, job: {} });
  layout.add({ row, job: { outputSchema: { properties: { ok: {}, tags: {} } } } });
  const out = tempFolder();
  await writeOutputFolder(reportOf(jobs, { layout }), out);
  expect(readdirSync(out).filter((name) => name.endsWith('.tmp'))).toEqual([]);

  expect(textIn(out, 'results.csv')).toMatch(/^\ufeffname,sum,loss,ok,tags,answer,status,cost,notes\r\n/);
  const [, long, typed, half] = csvIn(out);
  expect(long.slice(0, 3)).toEqual([row[0][1], "'@SUM(A1)", '-5']);
  expect(long[5]).toMatch(/😀… \[cut: the whole text is in long.md\]$/u);
  expect(long[5].length).toBeLessThanOrEqual(32_767);
  expect([typed.slice(3, 5), half.slice(5, 7)]).toEqual([
    ['TRUE', '["a"]'],
    ['', 'aborted'],
  ]);

  const path = join(out, 'results.xlsx');
  const [{ data }, evidence] = await readWorkbook(path);
  expect(data[1].slice(0, 3)).toEqual([row[0][1], row[1][1], -5]);
  expect(data[1][5]).toMatch(/^.{900,2000}long.md\]$/u);
  expect([data[2][3], data[2][7]]).toEqual([true, 0.4]);
  expect(evidence.data.map(([job, column]) => `${job} ${column}`)).toEqual([
    'job column',
    'typed answer',
    'typed answer',
  ]);
  expect(Buffer.from(unzipSync(readFileSync(path))['xl/worksheets/sheet1.xml']).toString()).toContain(
    'state="frozen"',
  );
});

it("puts what bears on the answer in a row's notes, and not a request that was tried again", async () => {
  const lost = { kind: 'attempts_lost', attempts: 1, estimatedCostUsd: 0.11 };
  const jobs = [
    reportJob('retried', { result: { notes: [lost] } }),
    reportJob('uncited', { result: { notes: [lost, { kind: 'nothing_cited' }] } }),
  ];
  const layout = new SheetLayout(false);
  layout.add({ key: 'retried', job: {} });
  const out = tempFolder();
  await writeOutputFolder(reportOf(jobs, { layout }), out);
  expect(csvIn(out).map((row) => row.at(-1))).toEqual([
    'notes',
    '',
    expect.stringContaining('cites nothing'),
  ]);
});

it('explains itself, and gives each cell its look and its evidence', async () => {
  const asOf = '2026-03-02T01:00:00.000Z';
  const cell = (value, more = {}) => ({ value, evidence: [], verdict: null, asOf, ...more });
  const page = { url: 'https://example.com/a?b=1&c=2', title: 'A', quote: 'It has 12,000 <staff>.' };
  const inFile = { url: null, title: 'report.pdf', quote: 'It has 7 staff.', page: 3 };
  const cells = [
    cell(12_000, { evidence: [page], verdict: 'supported' }),
    cell(77, { evidence: [inFile], verdict: 'contradicted', passage: 'Only 7 remain.' }),
    cell(5, { corrected: { was: 50, at: asOf } }),
    cell(5, { corrected: { was: 50, at: asOf }, doubt: 'conflict', found: 6 }),
  ];
  const layout = new SheetLayout(false);
  const jobs = cells.map((staff, at) => {
    const row = Object.entries({ zip: at === 3 ? '02134' : '10001', since: '2006-03-14' });
    layout.add({
      row,
      job: { prompt: 'About {{zip}}', columns: { staff: { type: 'number', description: 'Its staff' } } },
    });
    return reportJob(`j${at}`, { result: { cells: { staff } }, job: { row, rowName: { subject: `${at}` } } });
  });
  const audits = new Map([
    ['staff', { column: 'staff', judged: 30, right: 29, lowerBound: 0.8514, notFound: 0 }],
  ]);
  const out = tempFolder();
  await writeOutputFolder(reportOf(jobs, { layout, audits }), out);

  const [results, evidence, about] = (
    await readXlsx(readFileSync(join(out, 'results.xlsx')), { readStyles: true })
  ).sheets;
  expect(results.rows[1].slice(0, 3)).toEqual(['10001', new Date('2006-03-14'), 12_000]);
  expect([results.autoFilter.range, results.columns.at(-1).hidden]).toEqual(['A1:H5', true]);
  const [header, plain, disputed, corrected, conflict] = [0, 1, 2, 3, 4].map((row) =>
    results.cells.get(`${row},2`),
  );
  expect(header.comment.text).toBe('Its staff\nAudit: 29 of 30 right; at least 85% of the column.');
  expect(plain.style.numFmt).toBe('#,##0');
  expect(plain.comment.text).toBe(`supported, as of 2026-03-02\n“${page.quote}”\n${page.url}`);
  expect(disputed.comment.text).toMatch(
    /^contradicted.*\nThe source says: “Only 7 remain.”[^]*report.pdf, page 3$/,
  );
  expect(conflict.comment.text).toMatch(/It was: 50.\nConflict: .* found 6/);
  expect(
    [plain, disputed, corrected, conflict].map(({ style }) => [
      style.font?.italic,
      style.font?.bold,
      style.border?.top?.style,
    ]),
  ).toEqual([
    [undefined, undefined, undefined],
    [true, undefined, 'mediumDashed'],
    [undefined, true, 'thin'],
    [true, undefined, 'mediumDashed'],
  ]);
  expect(evidence.rows.map((row) => row[3])).toEqual(['link', page.url, 'report.pdf, page 3']);
  expect(evidence.cells.get('1,3').hyperlink.target).toContain(`${page.url}#:~:text=It%20has`);
  expect(about.rows.flat().join('|')).toMatch(
    /About {{zip}}.*2026-03-02 01:00 UTC.*\$1\.60.*Its staff \(number\)\|29 of 30 right.*In doubt/,
  );
});

it.each([
  ['1200', 1200, '0'],
  ['-1.50', -1.5, '0.00'],
  ['12.5%', 0.125, '0.0%'],
  ['€1,200.00', 1200, '"€"#,##0.00'],
  ['2026-03-04 12:00', 46_085.5, 'yyyy-mm-dd hh:mm'],
  ...['007', '1,200', '+44', '1e5', '1234567890123456', '03/04/2026', '2026-02-30', '1850-01-01'].map(
    (text) => [text],
  ),
])("types the user's own %s only if it then looks the same", (text, amount, format) => {
  expect(asWritten(text)).toEqual(format ? { amount, format, text } : text);
});

it('keeps the last notes of a large table for its cells in doubt', async () => {
  const workbook = new Workbook(tempFolder());
  const plain = Array(3500).fill([{ value: 1, note: 'Plain' }]);
  await workbook
    .addSheet({ name: 'Results', columns: [{ title: 'a' }] })
    .add([...plain, [{ value: 1, note: 'Why', look: 'doubt' }]]);
  const parts = [];
  await workbook.write(async (part) => void parts.push(Buffer.from(part)));
  await workbook.remove();
  const notes = Buffer.from(unzipSync(Buffer.concat(parts))['xl/comments1.xml']).toString();
  expect([notes.match(/Plain/g).length, notes.includes('Why')]).toEqual([3000, true]);
});

/** The links of the sheet Results, and the rows of the sheet Evidence, for 32 rows of 100 cells. */
async function jumpsOf(overrides) {
  const names = Array.from({ length: 100 }, (_, at) => `c${at}`);
  const rows = Array.from({ length: 32 }, (_, row) => [
    `r${row}`,
    Object.fromEntries(names.map((name, at) => [name, cellOf(at === 1 ? null : `"${row}"\0 <${name}>`)])),
    { text: 'Short.', job: { row: [['name', `r${row}`]] } },
  ]);
  const layout = new SheetLayout(false);
  layout.add({ row: [['name', '']], job: { columns: Object.fromEntries(names.map((name) => [name, ''])) } });
  const report = tableOf({}, rows, { layout });
  const out = tempFolder();
  await writeOutputFolder({ ...report, ...overrides?.(report) }, out);
  const file = readFileSync(join(out, 'results.xlsx'));
  const xml = Buffer.from(unzipSync(file)['xl/worksheets/sheet1.xml']).toString();
  const links = [
    ...xml.matchAll(/<hyperlink ref="(.*?)" location="Evidence!A(\d+)"(?: tooltip="(.*?)")?\/>/g),
  ];
  const { rows: evidence } = (await readXlsx(file)).sheets[1];
  return links.map(([, ref, row, tip]) => ({ ref, tip, to: evidence[row - 1].slice(0, 2) }));
}

it('leads each cell that has no note to its quotes', async () => {
  const links = await jumpsOf();
  expect(links).toHaveLength(2 * 99);
  expect(links.at(-1)).toMatchObject({ ref: 'CW33', to: ['r31', 'c99'] });
  expect(links.at(-1).tip).toMatch(/^supported, .*The page says &quot;31&quot;.? &lt;c99&gt;.*example.com/);
  expect(links.at(-1).tip).not.toContain('\0');
});

it('leads a whole row to its quotes where a link a cell would be too many', async () => {
  const links = await jumpsOf(({ jobs }) => ({ jobs: Array(21).fill(jobs).flat() }));
  expect(links).toEqual([
    { ref: 'B32:CW32', to: ['r30', 'c0'] },
    { ref: 'B33:CW33', to: ['r31', 'c0'] },
  ]);
});

it('says "could not tell" in the workbook, and keeps the code in the CSV file', async () => {
  const layout = new SheetLayout(true);
  layout.add({ key: 'a', job: {} });
  const out = tempFolder();
  await writeOutputFolder(reportOf([reportJob('a', { job: { change: 'unknown' } })], { layout }), out);
  const [{ rows }] = (await readXlsx(readFileSync(join(out, 'results.xlsx')))).sheets;
  const at = rows[0].indexOf('change');
  expect([rows[1][at], csvIn(out)[1][at]]).toEqual(['could not tell', 'unknown']);
});

it('groups digits, but not those of a year, and hides no decimal', () => {
  expect([2019, 1200, 12_345.678].map((amount) => grouped(amount).format)).toEqual([
    undefined,
    '#,##0',
    '#,##0.000',
  ]);
});

it.each([
  [{}, '1 to 100 entries'],
  [{ a: { type: 'money' } }, 'must be text, number, boolean, date or a list'],
  [{ Staff: '', 'staff ': '' }, 'differ only in case'],
  [['a'], 'must map names to questions'],
])('refuses the columns %j', (columns, message) => {
  expect(() => checkJob({ prompt: 'x', columns })).toThrow(message);
});

it("shows a deep run's plan as a list", () => {
  const job = reportJob('deep', {
    status: 'needs_approval',
    result: { pending: [{ name: 'plan', input: { questions: ['<Who>?'] } }] },
  });
  expect(jobHtml(job, 1)).toMatch(/waits for review[^]*<li><bdi[^>]*>&lt;Who&gt;\?/);
});

it('estimates the time left from jobs that ran, not from those that were done before', () => {
  const bar = new ProgressBar();
  const at = (seconds, done, running) =>
    bar.next({ jobs: 100, done, running, spentUsd: 1, budgetUsd: 9 }, seconds * 1000);
  expect(at(0, 90, ['a', 'b', 'c'])).not.toContain('left');
  expect(at(60, 93, ['d'])).toContain('93/100 done · 1 running · $1.00 of $9.00 · about 2m 20s left');
});
