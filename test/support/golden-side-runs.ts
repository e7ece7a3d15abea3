import { expect } from 'vitest';
import { blocks } from '../../src/testing/index.js';
import { json, urlToRead, verdictsFor } from './checks.js';
import { kindOf, reportFrom } from './deep.js';

const PAGE = { url: 'https://example.com/staff', title: 'Staff', quote: 'The firm has ten staff.' };
let staff = 10;

/** Answers research and every kind of side run. */
export function sideRunScript(request) {
  const url = urlToRead(request);
  if (url) return { content: [blocks.fetch(url, { text: PAGE.quote }), blocks.text('done')] };
  const steps = {
    plan: () => json({ questions: ['A', 'B'] }),
    gaps: () => json({ questions: [] }),
    write: () => reportFrom(request),
    verdicts: () =>
      verdictsFor(request, {
        'It has 10 staff.': ['supported', PAGE.quote],
        'It has 99 staff.': ['contradicted', PAGE.quote],
        'Finding 1.': ['unsupported'],
      }),
    cells: () => json({ cells: [{ column: 'staff', value: String(staff), claims: [1] }] }),
    changed: () => json({ changed: true, summary: 'It grew.' }),
  };
  const research = { content: [blocks.search('staff'), blocks.text(`It has ${staff} staff.`, [PAGE])] };
  return steps[kindOf(request)]?.() ?? research;
}

/** What format 2 added: checks, deep runs, follow-ups, cells, reuse and comparisons. */
export async function runWithSideRuns(longhaul) {
  const deep = await longhaul.run({ prompt: 'Survey', deep: true, check: true, tag: 'team' }, { id: 'deep' });
  expect([deep.branches.length, deep.claims[0].verdict]).toEqual([2, 'unsupported']);
  await longhaul.run({ prompt: 'Survey', deep: { reviewPlan: true } }, { id: 'plan-to-review' });

  const night = async (id, names, options) => {
    const job = { prompt: 'Staff of {{name}}', columns: { staff: 'How many' }, check: true };
    const jobs = names.map((name) => ({ ...job, vars: { name } }));
    return (await longhaul.batch(jobs, { id, ...options })).result();
  };
  await night('table', ['Acme']);
  expect((await night('table-edited', ['Acme', 'Bolt'], { reuse: 'table' })).jobs[0].reused).toBe(true);
  staff = 99;
  expect((await night('table-compared', ['Acme'], { since: 'table' })).jobs[0].change).toBe('changed');
  for (const id of ['deep', 'table', 'table.1'])
    expect(
      (await (await longhaul.ask(id, 'Why?', { id: `asks-${id.replace('.', '-')}` })).result()).parent,
    ).toBe(id);
}
