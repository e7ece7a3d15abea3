import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import readWorkbook from 'read-excel-file/node';
import { expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { json, pdfOf, shapeOf, urlToRead, verdictsFor } from './support/checks.js';
import { terminal } from './support/cli.js';
import { library } from './support/library.js';
import { blind, citing, csvIn, linesIn, SOURCE, textIn } from './support/tables.js';
import { tempFolder, uniqueId } from './support/world.js';

const [RAISED, CUT] = ['It raised $12m on 4 May.', 'It cut 120 jobs.'];
const columns = {
  funding: 'The latest round',
  layoffs: { type: 'number' },
  closed: { type: 'date' },
  stage: ['Seed', 'Growth'],
};
const cell = (column, value, ...claims) => ({ column, value, claims });
const NOTHING = Object.keys(columns).map((column) => cell(column, null));
const CELLS = {
  Acme: [
    cell('funding', '=12m', 1),
    cell('layoffs', 120, 2),
    cell('closed', '2026-05-04', 1),
    cell('stage', 'seed', 1),
  ],
  Odd: [
    cell('funding', 'Guessed', 9),
    cell('layoffs', 'many', 2),
    cell('closed', '2026-02-30', 1),
    cell('stage', null),
  ],
  Blind: NOTHING,
};

let cellsFail = false;
function script(request) {
  const name = /Acme|Odd|Blind|Shy|Wide/.exec(request.prompt)?.[0];
  if (urlToRead(request))
    return {
      content: [blocks.fetch(SOURCE.url, { text: `${RAISED} It cut 12 jobs.` }), blocks.text('done')],
    };
  if (shapeOf(request) === 'questions') return json({ questions: ['Who was laid off?'] });
  if (!shapeOf(request) && !request.body.tools?.length) return { content: [blocks.text('The report.')] };
  if (shapeOf(request) === 'verdicts')
    return verdictsFor(request, {
      [RAISED]: ['supported', RAISED],
      [CUT]: ['contradicted', 'It cut 12 jobs.'],
      'funding: =12m': ['supported', RAISED],
    });
  if (shapeOf(request) === 'cells') {
    if (cellsFail) return { error: 400, message: 'No' };
    return json({
      cells:
        CELLS[name] ??
        [...request.prompt.matchAll(/<column name="(.*?)"/g)].map(([, column], at) => cell(column, at, 2)),
    });
  }
  return name === 'Shy' ? { content: [], stop: 'refusal' } : name === 'Blind' ? blind() : citing(RAISED, CUT);
}
const { longhaul, api } = await library({ simulator: { script } });

it('gives a sheet back with typed cells, their evidence, and every doubt', async () => {
  const jobs = ['Acme', 'Odd', 'Blind', 'Shy'].map((company) => ({
    ...{ id: company, prompt: 'News of {{company}}?', vars: { company }, columns },
    row: { company, code: '007', status: 'watch' },
  }));
  const id = uniqueId('sheet');
  await (await longhaul.batch(jobs, { id })).result();
  expect(api.requests[0].body.system).toContain('- layoffs (number)');
  const batch = await longhaul.batch(
    jobs.map((job) => ({ ...job, check: true })),
    { id },
  );
  await batch.result();
  expect(api.requests.filter((request) => shapeOf(request) === 'cells')).toHaveLength(3);

  const out = tempFolder();
  await batch.report(out);
  const [acme, odd] = linesIn(out);
  expect(acme.cells.layoffs).toEqual({
    asOf: expect.stringMatching(/^\d{4}-.*Z$/),
    value: 120,
    evidence: [{ ...SOURCE, quote: CUT }],
    verdict: 'contradicted',
    passage: 'It cut 12 jobs.',
  });
  expect(odd.cells.funding).toEqual({
    asOf: expect.any(String),
    value: 'Guessed',
    evidence: [],
    verdict: 'unchecked',
    doubt: 'no_evidence',
  });
  expect(odd.warnings).toContain('The cell "layoffs" is empty, because "many" is not of its type (number).');
  const cost = expect.stringMatching(/^0/);
  expect(csvIn(out)[0].slice(-2)).toEqual(['as of', '#stamp']);
  expect(csvIn(out).map((row) => row.slice(0, -2))).toEqual([
    ['company', 'code', 'status', 'funding', 'layoffs', 'closed', 'stage', 'status (2)', 'cost', 'notes'],
    [
      'Acme',
      '007',
      'watch',
      "'=12m",
      '120',
      '2026-05-04',
      'Seed',
      'completed',
      cost,
      'layoffs: contradicted; closed: unchecked; stage: unchecked',
    ],
    [
      'Odd',
      '007',
      'watch',
      'Guessed',
      'wrong type',
      'wrong type',
      'not found',
      'completed',
      cost,
      'funding: no evidence',
    ],
    [
      'Blind',
      '007',
      'watch',
      ...Array(4).fill('could not look'),
      'completed',
      cost,
      '1 lookup failed (unavailable), so the answer may have gaps.',
    ],
    ['Shy', '007', 'watch', '', '', '', '', 'refused', cost, expect.stringContaining('declined')],
  ]);
  const [results, evidence] = await readWorkbook(join(out, 'results.xlsx'));
  expect(results.data[1].slice(0, 7)).toEqual([
    'Acme',
    '007',
    'watch',
    '=12m',
    120,
    new Date('2026-05-04'),
    'Seed',
  ]);
  expect(evidence.data.map((row) => row.slice(0, 5))).toContainEqual([
    'Acme',
    'layoffs',
    CUT,
    SOURCE.url,
    'contradicted',
  ]);
  expect(textIn(out, 'Acme.md')).toMatch(/\| layoffs \| 120 .* \(contradicted\) \|/);
});

it('says when cells were not filled, and then buys only them, forty in one request', async () => {
  const wide = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`c${at}`, { type: 'number' }]));
  cellsFail = true;
  const handle = await longhaul.start({ prompt: 'Wide', columns: wide }, { economy: true });
  expect(await handle.result()).toMatchObject({
    status: 'completed',
    cells: { c39: { value: null, doubt: 'not_filled' } },
    warnings: [expect.stringContaining('Cells were not filled')],
  });
  cellsFail = false;
  const before = api.requests.length;
  await handle.resume();
  expect(await handle.result()).toMatchObject({ cells: { c39: { value: 39 } }, warnings: [] });
  expect(api.requests.slice(before).map((request) => [shapeOf(request), request.via])).toEqual([
    ['cells', 'batch'],
  ]);
});

it("fills a deep run's cells from its report, and tells its planner and its writer the columns", async () => {
  const before = api.requests.length;
  const job = { prompt: 'Wide and deep', columns: { staff: { type: 'number' } }, deep: { rounds: 0 } };
  expect(await (await longhaul.start(job)).result()).toMatchObject({
    status: 'completed',
    cells: { staff: { value: 0 } },
  });
  const [planner, branch, writer, cells] = api.requests.slice(before);
  for (const { body } of [planner, writer]) expect(JSON.stringify(body)).toContain('- staff (number)');
  expect(JSON.stringify(branch.body)).not.toContain('- staff (number)');
  expect(cells.prompt).toContain('<answer>\nThe report.');
});

it('reads a folder of PDFs into a table, each cell with its file and page', async () => {
  const script = (request) =>
    shapeOf(request) === 'cells'
      ? json({ cells: [{ column: 'staff', value: 7, claims: [1] }] })
      : {
          content: [
            blocks.text('It has 7 staff.', [{ document: 0, title: documentIn(request).title, page: 1 }]),
          ],
        };
  const documentIn = ({ body }) => body.messages[0].content.find(({ type }) => type === 'document');
  const { cli, cwd, api: model } = await terminal({}, { script });
  mkdirSync(join(cwd, 'filings'));
  for (const name of ['a.pdf', 'b.pdf'])
    writeFileSync(join(cwd, 'filings', name), pdfOf(`${name} has 7 staff.`));

  const { jobs } = (
    await cli(['batch', 'filings', '--column', 'staff (number)', '--out', 'table', '--json'])
  ).json();
  expect(jobs.map(({ key, cells }) => [key, cells.staff.evidence])).toMatchObject([
    ['a.pdf', [{ title: 'a.pdf', page: 1 }]],
    ['b.pdf', [{ title: 'b.pdf', page: 1 }]],
  ]);
  expect(model.requests.flatMap(({ body }) => body.tools ?? [])).toEqual([]);
  const [, evidence] = await readWorkbook(join(cwd, 'table', 'results.xlsx'));
  expect(evidence.data.slice(1).map((row) => row[3])).toEqual([
    expect.stringMatching(/a\.pdf, page 1$/),
    expect.stringMatching(/b\.pdf, page 1$/),
  ]);
});
