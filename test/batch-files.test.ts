import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LonghaulError } from '../src/core/errors.js';
import { checkBatch, MAX_BATCH_JOBS } from '../src/jobs/batch.js';
import { fillPrompt } from '../src/jobs/template.js';
import { readBatchFile } from '../src/jobs/files/batch-file.js';
import { scratchFile } from './fixtures/scratch-files.js';

/** Without what a job keeps of its row, which has tests of its own. */
const asked = (jobs) => jobs.map(({ row, idIsPosition, ...job }) => job);
const read = (name, content, options?) => readBatchFile(scratchFile(name, content), options).then(asked);
const prompts = (jobs) => checkBatch(jobs).map(({ job, vars }) => fillPrompt(job.prompt, vars, '2026-03-02'));

describe('the same two jobs', () => {
  const jobs = [
    { id: '007', prompt: 'Tea, 茶 or شاي?', limits: { maxCostUsd: 2.5 } },
    { id: '1.10', prompt: 'A 5" disk' },
  ];
  const csv = 'id,prompt,maxCostUsd\n007,"Tea, 茶 or شاي?",2.5\n1.10,"A 5"" disk",\n';
  const semicolons = 'id;prompt;maxCostUsd\n007;Tea, 茶 or شاي?;2,5\n1.10;A 5" disk;\n';

  it.each([
    ['JSON', 'a.json', JSON.stringify(jobs, null, 2)],
    ['JSON Lines', 'a.jsonl', jobs.map((job) => JSON.stringify(job)).join('\r\n\r\n')],
    [
      'YAML',
      'a.yml',
      '- id: 007\n  prompt: Tea, 茶 or شاي?\n  limits: {maxCostUsd: 2.5}\n- {id: 1.10, prompt: A 5" disk}',
    ],
    ['CSV', 'a.csv', csv],
    ['CSV with a BOM and CRLF', 'A.CSV', `\uFEFF${csv.replaceAll('\n', '\r\n')}`],
    ['CSV with semicolons and decimal commas', 'a.csv', semicolons],
    ['CSV with a sep= line', 'a.csv', `sep=;\n${semicolons}`],
    ['CSV under a title', 'a.csv', `Prompt,,\nMonday; week 9\n,,\n${csv}`],
    ['CSV with a loose header', 'a.csv', csv.replace('id,prompt,maxCostUsd', ' ID , Prompt ,Max cost (USD)')],
    ['CSV with empty rows and columns', 'a.csv', csv.replaceAll('\n', ',,\n\n , ,\n')],
    ['CSV with a dollar sign', 'a.csv', csv.replace('2.5', '$2.50')],
    ['CSV with its header repeated', 'a.csv', csv.replace('1.10', 'id,prompt,maxCostUsd\n1.10')],
    ['CSV with full-width digits', 'a.csv', csv.replace('2.5', '２．５')],
    ['CSV in a Markdown fence', 'a.csv', `\`\`\`csv\n${csv}\`\`\`\n`],
    ['TSV', 'a.tsv', semicolons.replaceAll(';', '\t')],
    ["a spreadsheet's tab-separated text", 'a.txt', semicolons.replaceAll(';', '\t')],
  ])('come from %s', async (_, name, content) => {
    expect(await read(name, content)).toEqual(jobs);
  });
});

describe('a batch file', () => {
  it('has one prompt a line as plain text, and keys by position', async () => {
    expect(await read('a.txt', '# Monday\n#1 in sales: who?\n\n  a, b  \n')).toEqual([
      { id: '1', prompt: '#1 in sales: who?' },
      { id: '2', prompt: 'a, b' },
    ]);
  });

  it('keeps commas and line breaks in a table of one column', async () => {
    expect(prompts(await read('a.csv', 'prompt\na, b\n"""c""\nd"\n'))).toEqual(['a, b', '"c"\nd']);
  });

  it('skips a comment row, but not a prompt that begins with a Markdown heading', async () => {
    expect(prompts(await read('a.csv', 'prompt\n# Monday\n"# Task\nTea"\n'))).toEqual(['# Task\nTea']);
  });

  it('reads numbers, flags and lists from cells', async () => {
    const table =
      'prompt,max tokens,wrap_up,Server Tools,limits.wallBudget\na,"32,000",TRUE,web_search; web_fetch,20m';
    expect((await read('a.csv', table))[0]).toMatchObject({
      maxTokens: 32_000,
      wrapUp: true,
      serverTools: ['web_search', 'web_fetch'],
      limits: { wallBudget: '20m' },
    });
  });

  it("lays a job over the file's defaults, and those over the command's, key by key", async () => {
    const path = scratchFile(
      'a.yaml',
      `defaults: { limits: { maxCostUsd: 3, wallBudget: 5m }, attachments: [a.txt], request: { betas: [b] } }
jobs:
  - { prompt: a, limits: { maxCostUsd: 1 }, request: { stop_sequences: [s] } }`,
    );
    const defaults = { model: 'm', limits: { wallBudget: '1m', maxContinuations: 2 } };
    expect(asked(await readBatchFile(path, { defaults }))).toEqual([
      {
        id: '1',
        prompt: 'a',
        model: 'm',
        attachments: [join(dirname(path), 'a.txt')],
        limits: { maxCostUsd: 1, wallBudget: '5m', maxContinuations: 2 },
        request: { betas: ['b'], stop_sequences: ['s'] },
      },
    ]);
  });

  it('lets hundreds of jobs share a YAML anchor', async () => {
    const jobs = await read(
      'a.yaml',
      `- &base { prompt: a, model: m }\n${'- { <<: *base, prompt: b }\n'.repeat(300)}`,
    );
    expect(jobs.at(-1)).toEqual({ id: '301', prompt: 'b', model: 'm' });
  });

  it('warns of a column that the model will not see, unless its name begins with #', async () => {
    const warnings = [];
    const jobs = await read('a.csv', 'prompt,Context,#budget\na,b,c', {
      warn: (text) => warnings.push(text),
    });
    expect(jobs).toEqual([{ id: '1', prompt: 'a' }]);
    expect(warnings).toEqual([expect.stringMatching(/line 1: no prompt uses "Context", so/)]);
  });

  it.each([
    ['a misspelt limit', 'a.csv', 'prompt,maxCotsUsd\na,1', /line 1: .*Did you mean "maxCostUsd"/],
    ['a misspelt setting', 'a.csv', 'prompt,modle\na,m', /Did you mean "model"/],
    ['an invented limit', 'a.csv', 'prompt,Budget\na,1', /"Budget" looks like a setting/],
    ['a repeated column', 'a.csv', 'prompt,max cost,maxCostUsd\na,1,2', /appears twice/],
    ['an ambiguous number', 'a.csv', 'prompt;max cost\na;1.500', /line 2: max cost "1.500" may or may not/],
    [
      'a bad value after a long cell',
      'a.csv',
      'T\n\nprompt,max cost\n"a\nb",1\n\nc,much',
      /line 7: limits.maxCostUsd/,
    ],
    ['an unquoted comma', 'a.csv', 'id,prompt\na,tea, or coffee', /line 2: "or coffee" is under no column/],
    ['an unclosed quote', 'a.csv', 'id,prompt\na,b\nc,"d\ne,f', /line 3: .*never closed/],
    ['a quote that swallows a row', 'a.csv', 'id,prompt\na,"b\nc,"d"\n', /line 2: .*never closed/],
    ['a row without a prompt', 'a.csv', 'id,prompt\na,\n', /line 2 needs a prompt/],
    ['a table without prompts', 'a.csv', 'company\nVestas', /--template/],
    ['a header alone', 'a.csv', 'id,prompt\n', /has no jobs/],
    ['a repeated id', 'a.csv', 'id,prompt\na,b\na,c', /line 3: the id "a" is already taken .*line 2/],
    ['a broken line', 'a.jsonl', '"a"\n\n{"prompt": "b"', /line 3: this is not JSON/],
    ['an unknown key', 'a.json', '[\n"a",\n{"prompt": "b", "maxCost": 1}]', /line 3: unknown key "maxCost"/],
    ['a bare prompt with a colon', 'a.yaml', '- a\n- Compare these: b and c', /line 2: .*in quotes/],
    ['a bare prompt with a #', 'a.yaml', 'jobs:\n  - Who is #1?', /line 2: .*drop "#1\?"/],
    ['a missing dash', 'a.yaml', '- prompt: a\n  prompt: b', /line 2: .*begins with "- "/],
    ['an empty item', 'a.yaml', '- a\n-\n- b', /line 2 must be a prompt/],
    ['a setting outside the defaults', 'a.yaml', 'jobs: [a]\nmodel: m', /line 2: .*"defaults:"/],
    ['a list named .jsonl', 'a.jsonl', '[\n"a"]', /line 1: .*Rename the file to .json/],
    ['a comment in JSON', 'a.json', '// Monday\n["a"]', /line 1: "\/\/" does not begin a comment/],
    ['a no-break space', 'a.yaml', '- prompt:\u00a0a', /line 1: .*no-break space/],
    ['a single job', 'a.yaml', 'prompt: a', /longhaul run/],
    ['an old spreadsheet', 'a.xls', 'a', /old or other format. Save it as .xlsx/],
    ['a renamed spreadsheet', 'a.csv', 'PK\x03\x04\0\0', /"CSV UTF-8"/],
    ['an unknown extension', 'a.doc', 'a', /must end in one of/],
  ])('is refused for %s', async (_, name, content, message) => {
    const error = await read(name, content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(LonghaulError);
    expect(error.message).toMatch(message);
  });

  describe.each([
    ['a.txt', '', 'a\n'],
    ['a.jsonl', '', '"a"\n'],
    ['a.csv', 'prompt\n', 'a\n'],
    ['a.yaml', 'jobs:\n', '- a\n'],
  ])('named %s', (name, head, row) => {
    it('can hold 10,000 jobs', async () => {
      expect((await read(name, head + row.repeat(10_000))).at(-1)).toEqual({ id: '10000', prompt: 'a' });
    });

    it('is refused for too many jobs before its broken end is reached', async () => {
      const content = `${head}${row.repeat(MAX_BATCH_JOBS + 5)}"`;
      await expect(read(name, content)).rejects.toThrow(/more than 100,000 jobs/);
    });
  });

  it('takes a field such as "columns" as data, unless it is the setting', async () => {
    const lines = '{"prompt":"a","columns":3,"tag":"two words"}\n{"prompt":"b","columns":{"x":"Why?"}}';
    const [data, setting] = await readBatchFile(scratchFile('a.jsonl', lines));
    expect([data.columns, data.row, setting.columns]).toEqual([
      undefined,
      { prompt: 'a', columns: '3', tag: 'two words' },
      { x: 'Why?' },
    ]);
  });

  it('reads the examples', async () => {
    expect(await readBatchFile('examples/night.yaml')).toHaveLength(12);
    const companies = await readBatchFile('examples/companies.csv', { template: '{{company}}, {{country}}' });
    expect(prompts(companies)).toContain('Ørnvik Energi, Denmark');
  });
});

describe('a template', () => {
  it('is filled from columns in any case and script, and from the date', async () => {
    const template = '{{id}}: {{ company_name }} in {{城市}} on {{date}}';
    const jobs = await read('a.csv', 'Firms\nID;Company Name;城市\nv;Vestas;北京', { template });
    expect(prompts(jobs)).toEqual(['v: Vestas in 北京 on 2026-03-02']);
  });

  it('takes a column that would otherwise be a setting', async () => {
    expect(await read('a.csv', 'make,model\nVolvo,EX 30', { template: '{{make}} {{model}}' })).toEqual([
      { id: '1', prompt: '{{make}} {{model}}', vars: { make: 'Volvo', model: 'EX 30' } },
    ]);
  });

  it("can be the default prompt, which a job's own replaces", async () => {
    const file = 'defaults: { prompt: "Node {{v}}" }\njobs:\n  - vars: { v: 1.10 }\n  - Explain {{v}} in Vue';
    expect(prompts(await read('a.yaml', file))).toEqual(['Node 1.10', 'Explain {{v}} in Vue']);
  });

  it('wraps each line of plain text as {{prompt}}', async () => {
    expect(prompts(await read('a.txt', 'tea', { template: 'Research {{prompt}}.' }))).toEqual([
      'Research tea.',
    ]);
  });

  it.each([
    ['an empty cell', 'a.csv', 'a,b\n1,2\n3,', '{{a}} {{b}}', /line 3: the prompt's {{b}} has no value/],
    ['a missing column', 'a.csv', 'a,b\n1,2', '{{a}} {{c}}', /line 1: no column matches .*{{c}}/],
    ['a job without vars', 'a.yaml', '- id: x', '{{a}}', /line 1: .*{{a}} has no value/],
    ['a prompt that it would drop', 'a.txt', 'tea', 'News', /line 1: .*no {{prompt}}/],
    ['a column named date', 'a.csv', 'a,Date\n1,May', '{{a}} {{date}}', /line 2: {{date}} is always/],
  ])('is refused for %s', async (_, name, content, template, message) => {
    await expect(read(name, content, { template })).rejects.toThrow(message);
  });

  it('leaves values as text', () => {
    expect(fillPrompt('{{a}} {{b}}', { a: '{{b}} {{date}}', b: '$&' }, 'today')).toBe('{{b}} {{date}} $&');
  });

  it('fills only the date in a job without vars', () => {
    expect(fillPrompt('{{date}} {{constructor}}', undefined, 'today')).toBe('today {{constructor}}');
  });
});

describe("a library caller's batch", () => {
  it('is keyed by id or position', () => {
    expect(checkBatch(['a', { id: 7, prompt: '{{n}}', vars: { n: 1 } }])).toEqual([
      { key: '1', hasOwnKey: false, job: { prompt: 'a' } },
      { key: '7', hasOwnKey: true, job: { prompt: '{{n}}' }, vars: { n: '1' } },
    ]);
  });

  it.each([
    ['no jobs', [], /no jobs/],
    ['too many jobs', Array(MAX_BATCH_JOBS + 1), /more than 100,000/],
    ["an id that is another job's position", ['a', { id: 1, prompt: 'b' }], /Job 2: .*taken \(Job 1\)/],
    ['an id that a number cannot hold', [{ id: 2 ** 60, prompt: 'a' }], /id must be text/],
    ['an id of two lines', [{ id: 'a\nb', prompt: 'a' }], /one line/],
    ['a placeholder with no value', [{ prompt: '{{toString}}', vars: {} }], /has no value/],
    ['vars that are not text', [{ prompt: 'a', vars: { a: [] } }], /vars must map/],
  ])('is refused for %s', (_, jobs, message) => {
    expect(() => checkBatch(jobs)).toThrow(message);
  });
});
