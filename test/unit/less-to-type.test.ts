import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { writeXlsx } from 'hucre/xlsx';
import { describe, expect, it } from 'vitest';
import { checkBatch } from '../../src/jobs/batch.js';
import { readBatchFile } from '../../src/jobs/files/batch-file.js';
import { fillPrompt } from '../../src/jobs/template.js';
import { planBatch } from '../../src/lifecycle/batch-plan.js';
import { scratchFile } from '../fixtures/scratch-files.js';
import { workbookOf } from '../fixtures/workbooks.js';

const columns = { ceo: 'Who leads it' };
const prompts = (jobs) => checkBatch(jobs).map(({ job, vars }) => fillPrompt(job.prompt, vars, 'today'));
const cellsAsked = (jobs) => prompts(jobs).map((prompt) => prompt.split('\n').slice(2).join('; '));
const read = async (name, content, options = {}) =>
  readBatchFile(scratchFile(name, await content), { columns, ...options });

it('takes "expect" in JSON Lines as data, unless it is the setting', async () => {
  const lines = '{"prompt":"2+2?","expect":"4"}\n{"prompt":"Why?","expect":{"minWords":9}}';
  const [data, setting] = await readBatchFile(scratchFile('a.jsonl', lines));
  expect([data.expect, data.row.expect, setting.expect]).toEqual([undefined, '4', { minWords: 9 }]);
});

describe('with columns and no prompt, the model is asked about', () => {
  const asked = ['Company: Alder; Country: Norland', 'Company: Birch'];
  const rows = [
    ['Company', 'Country', 'Margin'],
    ['Alder', 'Norland', 1],
    ['Birch', null, 2],
  ];

  it.each([
    ['a.csv', 'Company,Country,#owner\nAlder,Norland,Ann\nBirch,,Bo'],
    ['a.csv', 'Watch list, March\n\nCompany;Country\nAlder;Norland\nBirch;'],
    ['a.csv', 'Watch list,\nCompany,Country\nAlder,Norland\nBirch,\n,\nSource: register,'],
    ['a.csv', ',Company,Country,Max cost\n0,Alder,Norland,1\n1,Birch,,2'],
    ['a.xlsx', workbookOf(rows, { columns: [{}, {}, { hidden: true }] })],
    ['a.jsonl', '{"Company":"Alder","Country":"Norland"}\n{"Company":"Birch","#owner":"Bo"}'],
    ['a.yaml', '- vars: { Company: Alder, Country: Norland }\n- vars: { Company: Birch }'],
  ])('the filled cells of a row of %s (%#)', async (name, content) => {
    expect(cellsAsked(await read(name, content))).toEqual(asked);
  });

  it('columns that only look like settings, and says which', async () => {
    const said = [];
    const jobs = await read('a.csv', 'Model,System,Budget,Date,Date\nEX30,{{Model}},9,May,June', {
      warn: (text) => said.push(text),
    });
    expect(cellsAsked(jobs)).toEqual([
      'Model: EX30; System: {{Model}}; Budget: 9; Date: May; Date (2): June',
    ]);
    expect([jobs[0].model, jobs[0].system]).toEqual([undefined, undefined]);
    expect(said).toEqual([expect.stringContaining('the model is asked about "Model", "System", "Budget"')]);
  });

  it('no cover sheet', async () => {
    const cover = { name: 'Cover', rows: [['Watch list'], ['Made in May']] };
    const workbook = writeXlsx({ sheets: [cover, { name: 'List', rows }] });
    await expect(read('a.xlsx', workbook)).rejects.toThrow(/"Cover" or "List". Name its key column/);
    expect(await read('a.xlsx', workbook, { key: 'company' })).toMatchObject([
      { id: 'Alder' },
      { id: 'Birch' },
    ]);
  });

  it("a library caller's vars, row or id", () => {
    const jobs = [{ vars: { Firm: 'Alder' } }, { row: { Firm: 'Birch' } }, { id: 'Cedar' }];
    expect(cellsAsked(jobs.map((job) => ({ ...job, columns })))).toEqual([
      'Firm: Alder',
      'Firm: Birch',
      'id: Cedar',
    ]);
    expect(() => checkBatch([{ columns }])).toThrow(/needs a prompt/);
  });

  it('the same words whatever the columns are, and a prompt column still counts', async () => {
    const other = await read('a.csv', 'Company\nAlder', { columns: { staff: 'How many' } });
    expect(prompts(other)).toEqual(prompts(await read('a.csv', 'Company\nAlder')));
    expect(prompts(await read('a.csv', 'Title\nprompt,Company\nWhy?,Alder'))).toEqual(['Why?']);
  });
});

describe('an attachment with {{name}}', () => {
  const withFiles = (table, template = 'docs/{{company}}.md') => {
    const folder = dirname(scratchFile('secret.md', 'secret'));
    mkdirSync(join(folder, 'docs'));
    for (const name of ['Alder', 'Birch']) writeFileSync(join(folder, 'docs', `${name}.md`), name);
    writeFileSync(join(folder, 'a.csv'), table);
    return readBatchFile(join(folder, 'a.csv'), { template: 'Sum it up', attach: [join(folder, template)] });
  };
  const attached = async (jobs) =>
    (await planBatch(await jobs, {})).entries.map(({ job }) => job.attachments?.map(({ name }) => name));

  it("is each row's own file, or none where it may be blank", async () => {
    expect(await attached(withFiles('Company\nAlder\nBirch'))).toEqual([['Alder.md'], ['Birch.md']]);
    expect(await attached(withFiles('Company,n\nAlder,1\n,2', 'docs/{{company?}}.md'))).toEqual([
      ['Alder.md'],
      undefined,
    ]);
  });

  it.each([
    ['Company\n../secret', undefined, /line 2: a cell leads the attachment out of .*docs/],
    ['Company\n../docs-old/x', undefined, /leads the attachment out/],
    ['Company\n..', 'docs/{{company}}/secret.md', /leads the attachment out/],
    ['Company\n/../../secret', 'docs/A{{company}}.md', /leads the attachment out/],
    ['Company,n\n,1', undefined, /line 2: the attachment's {{company}} has no value/],
    ['Company\nAlder', 'docs/{{company}}-{{year}}.md', /no column matches .*{{year}}/],
  ])('is refused for %j', async (table, template, message) => {
    await expect(withFiles(table, template)).rejects.toThrow(message);
  });

  it('is filled for a library caller too', () => {
    const job = { prompt: 'p', attachments: ['docs/{{firm}}.pdf'] };
    expect(checkBatch([{ ...job, vars: { firm: 'a' } }])[0].job.attachments).toEqual([
      join(process.cwd(), 'docs/a.pdf'),
    ]);
    expect(() => checkBatch([{ ...job, vars: { firm: '../a' } }])).toThrow(/leads the attachment out/);
  });
});

describe('a folder', () => {
  const folderOf = (files) => {
    const folder = dirname(scratchFile('.DS_Store', 'x'));
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    return folder;
  };

  it('gives a job for each readable file, without the web, and names the others', async () => {
    const folder = folderOf({
      '10.md': 'b',
      '9 {{x}}.txt': 'a',
      'data.bin': Buffer.from([0, 255]),
      'a.pdf': '',
    });
    const said = [];
    const jobs = await readBatchFile(folder, { columns, warn: (text) => said.push(text) });
    expect(jobs).toMatchObject([
      { id: '9 {{x}}.txt', attachments: [join(folder, '9 {{x}}.txt')], serverTools: [], columns },
      { id: '10.md', row: { file: '10.md' } },
    ]);
    expect(said).toEqual([expect.stringMatching(/left out 2 entries: a.pdf \(it is empty\); data.bin/)]);
  });

  it('takes a template, and the web where the job asks for it', async () => {
    const jobs = await readBatchFile(folderOf({ 'a.md': 'a' }), {
      template: 'Check {{file}}',
      defaults: { serverTools: ['web_search'] },
    });
    expect([prompts(jobs), jobs[0].serverTools]).toEqual([['Check a.md'], ['web_search']]);
  });

  it('is refused with nothing to ask, or nothing to read', async () => {
    await expect(readBatchFile(folderOf({ 'a.md': 'a' }))).rejects.toThrow(/--column or --template/);
    await expect(readBatchFile(folderOf({}), { columns })).rejects.toThrow(/holds no text, PDF or image/);
  });
});
