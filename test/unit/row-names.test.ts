// Without a template the model sees every cell of a row, but the row is named by only one of them.
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { labelOfEntry } from '../../src/jobs/prompt.js';
import { planBatch } from '../../src/lifecycle/batch-plan.js';
import { writeResults } from '../../src/lifecycle/delivery.js';
import { pageOfJob } from '../../src/queries/workflow-pages.js';
import { digestedReport } from '../../src/render/read-report.js';
import { readBatchTable } from '../../src/review/batch-table.js';
import { series } from '../fixtures/series.js';

const columns = { ceo: 'Its head' };
const vars = { company: 'Acme', owner: 'Bo', notes: 'Pays late' };

it.each([
  ['its key', { id: 'Acme', vars: { owner: 'Bo', company: 'Acme' } }, 'Acme'],
  ['its first cell', { vars }, 'Acme'],
  [
    'its first cell that the model sees',
    { vars, row: { '#mine': 'Secret', model: 'claude-x', ...vars } },
    'Acme',
  ],
  [
    'its first cell, if a later title is a number',
    { row: { 2025: '7', ...vars }, rowOrder: ['company', '2025'] },
    'Acme',
  ],
  [
    "its template's variables",
    { prompt: '{{city}}, {{land}}', vars: { city: 'Oslo', land: 'Norway' } },
    'Oslo · Norway',
  ],
])('names a row by %s', async (_, job, label) => {
  const { entries } = await planBatch([{ columns, ...job }], {});
  expect(labelOfEntry(entries[0], '2026-03-01')).toBe(label);
});

it.each([
  ['Acme', 'Acme'],
  ['17', '17'],
  [undefined, '1 · Acme'],
])('shows no other cell in the name of the row with the key %s', async (id, name) => {
  const { run, context, store, wait } = series();
  const folder = mkdtempSync(join(tmpdir(), 'row-names-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const job = { prompt: undefined, columns };
  await run(['x'], { job: { ...job, id: id && 'Gone', vars: { ...vars, company: 'Gone' } } });
  wait(24);
  const { log } = await run(['x'], { job: { ...job, id, vars }, since: 'last' });

  await writeResults(context, log, folder);
  const changes = readFileSync(join(folder, 'changes.md'), 'utf8');
  expect(changes).toContain(`- [${name}](`);
  expect(changes).toMatch(/- (1 · )?Gone\n/);
  expect(changes).not.toContain('Pays late');
  expect(
    readFileSync(join(folder, 'report.html'), 'utf8').match(/<th scope="row">.*?<\/th>/)[0],
  ).not.toContain('Pays late');
  const label = id ?? 'Acme';
  expect((await digestedReport(context, log)).digest.jobs[0].label).toBe(label);
  expect((await readBatchTable(context, log)).rows[0].label).toBe(label);
  const [entry] = await store.allJobsOf(log);
  expect(pageOfJob(entry, { date: '2026-03-02', preview: true }).label).toBe(
    id ? `Job ${id}` : 'Job 1: Acme',
  );
});
