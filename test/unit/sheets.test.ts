import { readFileSync } from 'node:fs';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import writeExcelFile from 'write-excel-file/node';
import { checkBatch } from '../../src/jobs/batch.js';
import { fillPrompt } from '../../src/jobs/template.js';
import { readBatchFile } from '../../src/jobs/files/batch-file.js';
import { planBatch } from '../../src/lifecycle/batch-plan.js';
import { scratchFile } from '../fixtures/scratch-files.js';

const read = (name, content, options?) => readBatchFile(scratchFile(name, content), options);
const prompts = (jobs) => checkBatch(jobs).map(({ job, vars }) => fillPrompt(job.prompt, vars, 'today'));
const lines = (...items) => items.map((item) => JSON.stringify(item)).join('\n');
const workbook = (...sheets) =>
  writeExcelFile(sheets.map((data, index) => ({ sheet: `S${index + 1}`, data }))).toBuffer();
const day = (text) => ({ value: new Date(text), type: Date, format: 'dd/mm/yyyy' });

describe('the same sheet', () => {
  const template = '{{company}} {{code}} {{founded}} {{city?}}';
  const header = ['Company', 'Code', 'Founded', 'City', 'Share', 'Listed'];
  const rows = [
    ['Ørsted', '007', '2006-03-14', 'Fredericia', '0.3', 'TRUE'],
    ['CATL', '300750', '2011-12-16', '', '1.1', 'FALSE'],
  ];
  const records = rows.map((row) => Object.fromEntries(header.map((title, index) => [title, row[index]])));
  const typed = [
    ['Ørsted', '007', day('2006-03-14'), 'Fredericia', 0.1 + 0.2, true],
    ['CATL', 300750, day('2011-12-16'), null, 1.1, false],
  ];
  const indented = [['Watch list'], [], header, [], typed[0], [], typed[1]].map((row) => [null, ...row]);

  it.each([
    ['CSV', 'a.csv', () => [header, ...rows].join('\n')],
    ['JSON Lines', 'a.jsonl', () => lines(...records)],
    ['a workbook', 'a.xlsx', () => workbook([header, ...typed])],
    [
      'a workbook with a cover, a title and gaps',
      'A.XLSX',
      () => workbook([['Company'], ['Acme']], indented),
    ],
  ])('gives the same jobs as %s', async (_, name, content) => {
    const jobs = await read(name, await content(), { template, key: 'company' });
    expect(prompts(jobs)).toEqual(['Ørsted 007 2006-03-14 Fredericia', 'CATL 300750 2011-12-16 ']);
    expect(checkBatch(jobs)).toMatchObject([{ key: 'Ørsted', hasOwnKey: true }, { key: 'CATL' }]);
    expect(jobs.map(({ row }) => Object.entries(row))).toEqual(records.map(Object.entries));
    expect(jobs[1].vars).toEqual({ company: 'CATL', code: '300750', founded: '2011-12-16' });
  });
});

describe("a job's row", () => {
  it('keeps every column in order, years and repeated titles too', async () => {
    const [{ row, rowOrder }] = await read('a.csv', 'prompt,2026,2025,Note,Note,#budget\np,1,2,a,b,c');
    expect(rowOrder.map((title) => `${title}=${row[title]}`).join()).toBe(
      'prompt=p,2026=1,2025=2,Note=a,Note (2)=b,#budget=c',
    );
  });

  it('is no part of the fingerprint, and a column named like a newer job key is only a column', async () => {
    const fingerprint = async (table) => (await planBatch(await read('a.csv', table), {})).fingerprint;
    expect(await fingerprint('prompt,Domains,Filtering,Tag\np,a.org,yes,x')).toBe(
      await fingerprint('prompt\np'),
    );
  });

  it('gives a key of one line from a wrapped cell', async () => {
    expect(await read('a.csv', 'prompt,firm\na,"Vestas\nWind"', { key: 'firm' })).toMatchObject([
      { id: 'Vestas Wind' },
    ]);
  });

  it("says whether the key is the user's own", async () => {
    const jobs = await read('a.csv', 'id,prompt\n1,a\n,b');
    expect(checkBatch(jobs)).toMatchObject([
      { key: '1', hasOwnKey: true },
      { key: '2', hasOwnKey: false },
    ]);
  });

  it.each([
    ['prompt,firm\na,x', 'name', /no column "name".*prompt, firm/],
    ['prompt,firm\na,x\nb,', 'firm', /line 3: "firm" is the key/],
    ['prompt,firm\na,x\nb,x', 'firm', /line 3: the id "x" is already taken/],
  ])('gives no key when it is missing, blank or repeated (%#)', async (table, key, message) => {
    await expect(read('a.csv', table, { key })).rejects.toThrow(message);
  });

  it('is listed with all the others that have a blank, up to 20', async () => {
    const { message } = await read('a.csv', `a,b\n${'1,\n'.repeat(23)}`, { template: '{{a}} {{b}}' }).catch(
      (error) => error,
    );
    expect(message.match(/line \d+/g)).toEqual(Array.from({ length: 20 }, (_, n) => `line ${n + 2}`));
    expect(message).toMatch(/And 3 more.\nTo allow a blank, write {{b\?}}/);
  });
});

describe('JSON Lines', () => {
  it('may have extra keys, with one warning', async () => {
    const warnings = [];
    const question = { topic: 'Energy', domain: 'law', refs: [1], '#budget': 2, prompt: 'Why?' };
    const jobs = await read('a.jsonl', lines({ id: 1, ...question }, { ID: 2, ...question }), {
      warn: (text) => warnings.push(text),
    });
    expect(jobs[0]).toEqual({
      id: '1',
      prompt: 'Why?',
      row: { id: '1', topic: 'Energy', domain: 'law', refs: '[1]', '#budget': '2', prompt: 'Why?' },
    });
    expect(warnings).toEqual([expect.stringContaining('no prompt uses "topic", "domain", "refs", so')]);
  });

  it('give the template a key that would otherwise be a setting, unless vars has it', async () => {
    const jobs = await read('a.jsonl', lines({ model: 'EX 30' }, { model: 'm', vars: { model: 'V70' } }), {
      template: '{{model}}',
    });
    expect([prompts(jobs), jobs.map(({ model }) => model)]).toEqual([
      ['EX 30', 'V70'],
      [undefined, 'm'],
    ]);
  });

  it.each([
    ['modle', 'model'],
    ['max_tokens', 'maxTokens'],
    ['maxCostUsd', 'limits.maxCostUsd'],
    ['output_schema', 'outputSchema'],
    ['blockDomain', 'blockDomains'],
  ])('are refused for the misspelt setting %s', async (key, meant) => {
    await expect(read('a.jsonl', lines('a', { prompt: 'p', [key]: 1 }))).rejects.toThrow(
      `line 2: the key "${key}" looks like a setting, but is none. Did you mean "${meant}"?`,
    );
  });
});

describe('a workbook', () => {
  const plain = () => workbook([['prompt'], ['a']]);
  const edited = async (edit) => {
    const files = unzipSync(await plain());
    const sheet = 'xl/worksheets/sheet1.xml';
    return zipSync({ ...files, [sheet]: strToU8(edit(strFromU8(files[sheet]))) }, { level: 1 });
  };
  it('keeps the error of a formula, which must not pass for an empty cell', async () => {
    const failed = '<row r="3"><c r="A3" t="e"><f>1/0</f><v>#DIV/0!</v></c></row></sheetData>';
    expect(prompts(await read('a.xlsx', await edited((xml) => xml.replace('</sheetData>', failed))))).toEqual(
      ['a', '#DIV/0!'],
    );
  });

  const compound = (part) =>
    Buffer.concat([Buffer.from('d0cf11e0a1b11ae1', 'hex'), Buffer.from(part, 'utf16le')]);
  const farCell = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>';

  it.each([
    ['is cut short', async () => (await plain()).subarray(0, 900), /is damaged/],
    ['is really a CSV file', () => readFileSync('examples/companies.csv'), /is not an .xlsx workbook/],
    ['has no bytes', () => '', /is damaged/],
    ['is another kind of archive', () => zipSync({ 'a.xml': strToU8('<a/>') }), /is not an .xlsx workbook/],
    ['is encrypted', () => compound('EncryptedPackage'), /is encrypted/],
    ['is in the old format', () => compound('Workbook'), /old .xls format/],
    ['unpacks past the limit', () => edited((xml) => xml + ' '.repeat(151e6)), /unpacks to more than 150 MB/],
    ['has a cell far away', () => edited((xml) => xml.replace('</sheetData>', farCell)), /spans more than/],
    ['has no table', () => workbook([['Notes'], ['a']]), /begins "Notes", and has no header/],
    [
      'has a bad cell',
      () => workbook([['T'], ['prompt', 'max cost'], [], ['a', 'much']]),
      /row 4: limits.maxCostUsd/,
    ],
  ])('is refused when it %s', async (_, content, message) => {
    await expect(read('a.xlsx', await content())).rejects.toThrow(message);
  });
});
