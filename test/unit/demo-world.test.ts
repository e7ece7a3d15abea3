import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { columnsOf } from '../../src/core/job/columns.js';
import { freezeJob } from '../../src/jobs/freeze.js';
import { CELLS_SCHEMA, cellsPrompt } from '../../src/tasks/cells/prompts.js';
import { CHECK_SCHEMA, checkPrompt } from '../../src/tasks/check/prompts.js';
import { COMPANIES, pageText } from '../../src/testing/demo-world.js';
import { demoScript, lastingDemoScript } from '../../src/testing/demo.js';

const COLUMNS = {
  capacity: { type: 'number' },
  staff: { type: 'number' },
  stage: ['lab', 'pilot', 'volume'],
  since: { type: 'date', description: 'When it first shipped' },
  boss: 'Who leads it',
  city: '',
  founded: { type: 'number' },
  funding: '',
};

const sideRun = (prompt, schema) =>
  JSON.parse(
    demoScript({ prompt, turn: 0, body: { messages: [], output_config: { format: { schema } } } }).content[0]
      .text,
  );

/** Researches a row, then fills and checks it, with the prompts that the product sends. */
async function row(prompt, { settings = COLUMNS, script = demoScript } = {}) {
  const columns = columnsOf(settings);
  const { params: body } = await freezeJob({ prompt, columns: settings }, { date: '2026-03-02' });
  const claims = script({ prompt, turn: 9, body })
    .content.filter(({ citations }) => citations)
    .map(({ text, citations }) => ({ text, context: text, evidence: citations }));
  const sources = [...new Set(claims.map(({ evidence }) => evidence[0].url))].map((url) => ({
    url,
    title: '',
    text: pageText(url),
  }));
  const { cells } = sideRun(cellsPrompt({ question: prompt, answer: '', claims, columns }), CELLS_SCHEMA);
  const { verdicts } = sideRun(checkPrompt(sources, claims), CHECK_SCHEMA);
  for (const [index, { quote }] of verdicts.entries())
    expect(quote).toBe(claims[index].evidence[0].cited_text);
  return {
    values: Object.fromEntries(cells.map(({ column, value }) => [column, value])),
    doubts: cells
      .filter(({ claims: [number] }) => verdicts[number - 1]?.verdict !== 'supported')
      .map(({ column }) => column),
  };
}

const table = (more, options) => Promise.all(COMPANIES.map(({ name }) => row(name + more, options)));

it('has one contradiction and one gap, and a repair mends both', async () => {
  const doubtsOf = async (more) =>
    (await table(more)).flatMap(({ doubts }, index) =>
      doubts.map((column) => `${COMPANIES[index].name}: ${column}`),
    );
  expect(await doubtsOf('')).toEqual(['Halberg Natrium: staff', 'Salinera Volt: capacity']);
  expect(await doubtsOf('\nResearch only these columns')).toEqual([]);
  expect((await row('Profile Norvane.')).values).toEqual({
    capacity: 1200,
    staff: 340,
    stage: 'volume',
    since: '2024-09-16',
    boss: 'Linnea Åkervall',
    city: 'Västerås',
    founded: 2018,
    funding: '185,000,000',
  });
});

it('changes one value on the second night, though another process runs it', async () => {
  const counter = join(mkdtempSync(join(tmpdir(), 'demo-')), 'nights');
  const night = () => table('', { script: lastingDemoScript(counter) });
  const [first, second] = [await night(), await night()];
  expect([first[5].values.capacity, second[5].values.capacity, second[5].doubts]).toEqual([450, 750, []]);
  expect(second.toSpliced(5, 1)).toEqual(first.toSpliced(5, 1));
});

it('fills any column of any subject with a value of its type', async () => {
  const settings = {
    ...COLUMNS,
    'height (m)': { type: 'number' },
    open: { type: 'boolean' },
    day: { type: 'date' },
    size: ['S', 'L'],
  };
  const { values, doubts } = await row('The Eiffel Tower', { settings });
  expect(doubts).toEqual([]);
  expect(values).toMatchObject({
    staff: expect.any(Number),
    'height (m)': expect.any(Number),
    open: expect.any(Boolean),
    day: expect.stringMatching(/^2025-\d\d-\d\d$/),
    size: expect.stringMatching(/^[SL]$/),
  });
});
