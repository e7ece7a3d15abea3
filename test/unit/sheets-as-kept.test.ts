import { describe, expect, it } from 'vitest';
import { checkBatch } from '../../src/jobs/batch.js';
import { readBatchFile } from '../../src/jobs/files/batch-file.js';
import { fillPrompt } from '../../src/jobs/template.js';
import { scratchFile } from '../fixtures/scratch-files.js';
import { withXml, workbookOf } from '../fixtures/workbooks.js';

/** A string is a CSV file, with " / " between its rows. */
async function read(content, template = '{{company}}', options = {}) {
  const path =
    typeof content === 'string'
      ? scratchFile('a.csv', content.replaceAll(' / ', '\n'))
      : scratchFile('a.xlsx', await content);
  const said = [];
  const jobs = await readBatchFile(path, { template, warn: (text) => said.push(text), ...options });
  const prompts = checkBatch(jobs).map(({ job, vars }) => fillPrompt(job.prompt, vars, 'today'));
  return { jobs, prompts, said: said.join('\n') };
}
const merge = (startRow, startCol, endRow, endCol) => ({ startRow, startCol, endRow, endCol });

describe('the header', () => {
  it.each([
    ',Company,Type / 0,Alder,Charity / 1,Birch,Company / 2,Cedar,Trust',
    'Company,Type,Note / Alder,Charity, / Birch,Company,x / Cedar,Trust,',
    'Company / Company,Type / Alder,Charity / Birch,Company / Cedar,Trust',
    'Company,, / Company,Type,City / Alder,, / Birch,, / Cedar,,',
    'Company,Acme / Made,May / ,, / Company,Type,City / Alder,, / Birch,, / Cedar,,',
    '"Watch list / Company,Type / Alder,"a" / Birch,b / Cedar,c',
    'Company,"Revenue\n(EUR m)" / Alder,1 / Birch,2 / Cedar,3',
    '"Revenue\n(EUR m)";Company / 1,5;Alder / 2;Birch / 3;Cedar',
  ])('is found in %j', async (table) => {
    expect((await read(table)).prompts).toEqual(['Alder', 'Birch', 'Cedar']);
  });

  it('may be wrapped, and errors still name the right line', async () => {
    const table = 'company,"Revenue\n(EUR m)" / Alder,12';
    expect((await read(table, '{{company}} {{revenue (EUR m)}}')).prompts).toEqual(['Alder 12']);
    await expect(read(`${table} / ,3`)).rejects.toThrow(/line 4: the prompt's {{company}} has no value/);
  });

  const merged = () =>
    workbookOf(
      [
        ['Company', 'Address', null],
        [null, 'City', 'Country'],
        ['Alder', 'Elmwick', 'Norland'],
      ],
      { merges: [merge(0, 0, 1, 0), merge(0, 1, 0, 2)] },
    );
  it.each([
    ['repeated', () => 'Company,Address,Address / Company,City,Country / Alder,Elmwick,Norland'],
    ['merged', merged],
    ['merged, and saved as CSV', () => 'Company,Address, / ,City,Country / Alder,Elmwick,Norland'],
  ])('may have two rows, with titles %s', async (_, table) => {
    for (const [template, prompt] of [
      ['{{company}}', 'Alder'],
      ['{{company}} {{country}}', 'Alder Norland'],
      ['{{city}}', 'Elmwick'],
    ]) {
      const { prompts, said } = await read(table(), template);
      expect(prompts).toEqual([prompt]);
      expect(said).toContain('two rows, and is read as "Company", "City", "Country"');
    }
  });

  it('tells equal lower titles apart by the upper ones', async () => {
    const table = 'Company,2025,,2026, / ,Staff,Sales,Staff,Sales / Alder,1,2,3,4';
    expect((await read(table, '{{company}} {{2026 staff}}')).prompts).toEqual(['Alder 3']);
  });

  it('says which columns are read as settings', async () => {
    const { jobs, said } = await read('Vendor,System / Alder,Payroll', 'About {{vendor}}');
    expect(jobs[0].system).toBe('Payroll');
    expect(said).toMatch(/"System" is read as a setting/);
  });
});

describe('a row that is not on the list', () => {
  const list = 'Company,Staff / Alder,12 / Birch,30';
  it.each([
    [
      ' /  / Source: Elmshire register / Note: at year end',
      /2 rows \(a note under the table\): line 5 "Source/,
    ],
    [' / , / Source: Elmshire register, 2025', /1 row \(a note/],
    [' / * at year end,', /1 row \(a note/],
    [' / , / All figures are those of the year end,', /1 row \(a note/],
    [' / Total,42', /1 row \(a total\): line 4/],
    [' / Total,42 / , / Quelle: Register,', /a total.*\n.*a note/],
    [' / , / Average,21', /a total/],
  ])('is left out, and said: %j', async (end, message) => {
    const { prompts, said } = await read(list + end);
    expect(prompts).toEqual(['Alder', 'Birch']);
    expect(said).toMatch(message);
  });

  it.each([
    [' / Total,100000', 'Total'],
    [' / , / Cedar Trust,', 'Cedar Trust'],
    [' / , / The Elmshire and Norland Water Company,7', 'The Elmshire and Norland Water Company'],
  ])('is not mistaken for one that is: %j', async (end, last) => {
    expect((await read(list + end)).prompts).toEqual(['Alder', 'Birch', last]);
  });

  it('may give the units', async () => {
    const { prompts, said } = await read('Company,Sales,Staff / ,EUR m,- / Alder,1.5,12');
    expect([prompts, said]).toEqual([
      ['Alder'],
      expect.stringContaining('the units of the columns): line 2'),
    ]);
  });

  it('is never a prompt of its own column', async () => {
    const { prompts } = await read('prompt / Why? /  / Note: be brief. How?', '{{prompt}}');
    expect(prompts).toHaveLength(2);
  });

  it('may be hidden, a merged heading, or a formula that shows nothing', async () => {
    const rows = [['Company', 'Staff'], ['Europe'], ['Alder', 1], ['Birch', 2], ['Cedar', 3], ['x']];
    const workbook = await workbookOf(rows, {
      merges: [merge(1, 0, 1, 1)],
      rowDefs: new Map([[3, { hidden: true }]]),
    });
    const blank = '<c r="A6" t="str"><f>IF(C6="","",C6)</f><v></v></c>';
    const { prompts, said } = await read(withXml(workbook, (xml) => xml.replace(/<c r="A6".*?<\/c>/, blank)));
    expect(prompts).toEqual(['Alder', 'Cedar']);
    expect(said).toMatch(
      /hidden in the sheet\): row 4 "Birch".*\n.*row 2 "Europe".*\n.*show nothing\): row 6/,
    );
  });
});

describe('a cell of a workbook', () => {
  const shown = async (cell, edit = (workbook) => workbook) =>
    (await read(edit(await workbookOf([['Company'], [cell]])))).prompts[0];

  it.each([
    [2134, '00000', '02134'],
    [5551234567, '(000) 000-0000', '(555) 123-4567'],
    [1.5, '[h]:mm', '36:00'],
    [100.25, '[h]:mm:ss', '2406:00:00'],
    [0.25, '0%', '25%'],
    [1200, '#,##0 "kg"', '1,200 kg'],
    [1200, '"€"#,##0.00', '€1,200.00'],
    [1234.567, '#,##0.0', '1234.567'],
    [-5, '#,##0;(#,##0)', '-5'],
    [0, '#,##0;(#,##0);"-"', '0'],
    [123456789012, '0.00E+00', '123456789012'],
    [46085, 'mm/dd/yy', '2026-03-04'],
    [46085.5, 'd mmm yyyy', '2026-03-04 12:00'],
    [0.395833333333, 'h:mm AM/PM', '09:30'],
  ])('shows %s with the format %s as %s', async (value, format, text) => {
    expect(await shown({ value, format })).toBe(text);
  });

  it.each([
    [44623, 'yyyy-mm-dd', '2026-03-04'],
    [0.5, 'h:mm', '12:00'],
    [1.5, '[h]:mm', '36:00'],
  ])('counts %s from 1904 where the workbook does', async (value, format, text) => {
    const from1904 = (xml) =>
      xml.replace(/(<workbookPr[^>]*>)?<(bookViews|sheets)>/, '<workbookPr date1904="true"/><$2>');
    expect(await shown({ value, format }, (bytes) => withXml(bytes, from1904, 'xl/workbook.xml'))).toBe(text);
  });

  it.each([
    ['09:30:00', 'h:mm', '09:30'],
    ['2026-03-04T00:00:00.000Z', 'd/m/yy', '2026-03-04'],
    ['2026-03-04T09:30:00', 'd/m/yy h:mm', '2026-03-04 09:30'],
  ])('may hold %s as ISO text', async (iso, format, text) => {
    const asIso = (xml) => xml.replace(/<c r="A2"([^>]*)><v>1</, `<c r="A2" t="d"$1><v>${iso}<`);
    expect(await shown({ value: 1, format }, (bytes) => withXml(bytes, asIso))).toBe(text);
  });

  it.each([
    [{ value: 'Website', link: 'https://alder.example/about' }, 'Website (https://alder.example/about)'],
    [{ value: 'alder.example', link: 'https://www.alder.example/' }, 'alder.example'],
    [{ value: 'Plan', link: 'file:///home/me/plan.pdf' }, 'Plan'],
    [{ value: 'Site', formula: 'HYPERLINK("https://a.example","Site")' }, 'Site (https://a.example)'],
  ])('gives the model its link: %j', async (cell, text) => {
    expect(await shown(cell)).toBe(text);
  });

  it('gives a key without its link, and a limit without its format', async () => {
    const row = [
      { value: 'Alder', link: 'https://alder.example' },
      { value: 1.125, format: '"€"0.00' },
    ];
    const { jobs } = await read(workbookOf([['Company', 'Max cost'], row]), undefined, { key: 'company' });
    expect(jobs).toMatchObject([{ id: 'Alder', limits: { maxCostUsd: 1.125 } }]);
  });

  it('stands in every row that it is merged over, and makes no row of its own', async () => {
    const rows = [['Region', 'Company'], ['North', 'Alder'], [null, 'Birch'], ['South', 'Cedar'], []];
    const merges = [merge(1, 0, 2, 0), merge(3, 0, 4, 0), merge(3, 1, 4, 1)];
    const { prompts } = await read(workbookOf(rows, { merges }), '{{region}} {{company}}');
    expect(prompts).toEqual(['North Alder', 'North Birch', 'South Cedar']);
  });

  it('is refused as a formula with no saved value, if a job needs it', async () => {
    const formula = { formula: 'UPPER("birch")' };
    await expect(read(workbookOf([['Company'], ['Alder'], [formula]]))).rejects.toThrow(
      /row 3: the formula under "Company" has no saved value/,
    );
    const unused = workbookOf([
      ['Company', 'Note'],
      ['Alder', formula],
    ]);
    expect((await read(unused)).prompts).toEqual(['Alder']);
  });

  it('is read below any number of empty formatted rows', async () => {
    const empty = Array.from(
      { length: 5000 },
      (_, at) => `<row r="${at + 3}"><c r="XFD${at + 3}" s="0"/></row>`,
    );
    const last = '<row r="9000"><c r="A9000" t="inlineStr"><is><t>Birch</t></is></c></row></sheetData>';
    const workbook = withXml(await workbookOf([['Company'], ['Alder']]), (xml) =>
      xml.replace('</sheetData>', empty.join('') + last),
    );
    expect((await read(workbook)).prompts).toEqual(['Alder', 'Birch']);
  });
});
