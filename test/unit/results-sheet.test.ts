import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import readWorkbook from 'read-excel-file/node';
import { expect, it } from 'vitest';
import { ProgressBar } from '../../src/cli/views/progress-bar.js';
import { checkJob } from '../../src/jobs/schema.js';
import { jobHtml } from '../../src/render/html/job.js';
import { writeOutputFolder } from '../../src/render/output-folder.js';
import { SheetLayout } from '../../src/render/sheet/layout.js';
import { reportJob, reportOf } from '../fixtures/reports.js';
import { csvIn, textIn } from '../support/tables.js';
import { tempFolder } from '../support/world.js';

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
  expect(data[1].slice(0, 3)).toEqual(row.map(([, value]) => value));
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

it.each([
  [{}, '1 to 100 entries'],
  [{ a: { type: 'money' } }, 'must be text, number, boolean, date or a list'],
  [{ Staff: '', 'staff ': '' }, 'differ only in case'],
  [['a'], 'must map names to questions'],
])('refuses the columns %j', (columns, message) => {
  expect(() => checkJob({ prompt: 'x', columns })).toThrow(message);
});

it("shows a deep run's branches by round, and its plan as a list", () => {
  const branch = (question, round) => ({ id: 'b', question, status: 'completed', costUsd: 0.5, round });
  const job = reportJob('deep', {
    status: 'needs_approval',
    result: { pending: [{ name: 'plan', input: { questions: ['<Who>?'] } }] },
    details: { branches: [branch('Why?', 0), branch('When?', 1)] },
  });
  expect(jobHtml(job, 1)).toMatch(
    /Plan[^]*Why\?.*completed.*\$0.50[^]*round 1[^]*When\?[^]*<li><bdi>&lt;Who&gt;\?/,
  );
});

it('estimates the time left from jobs that ran, not from those that were done before', () => {
  const bar = new ProgressBar();
  const at = (seconds, done, running) =>
    bar.next({ jobs: 100, done, running, spentUsd: 1, budgetUsd: 9 }, seconds * 1000);
  expect(at(0, 90, ['a', 'b', 'c'])).not.toContain('left');
  expect(at(60, 93, ['d'])).toContain('93/100 done · 1 running · $1.00 of $9.00 · about 2m 20s left');
});
