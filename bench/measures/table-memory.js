// Whether the memory of those who read a whole table stays flat, though every cell has its evidence.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { blocks } from 'longhaul/testing';
import { resultRecord } from '../../dist/core/job/summary.js';
import { withRuns } from '../../dist/core/log/batch.js';
import { NO_USAGE } from '../../dist/core/usage.js';
import { freezeJob } from '../../dist/jobs/freeze.js';
import { beginExecution } from '../../dist/lifecycle/begin.js';
import { termsOfJob } from '../../dist/queries/job-terms.js';
import { folderStorage } from '../../dist/store/folder.js';
import { Store } from '../../dist/store/store.js';
import { CLI, METER, pathOf } from '../lab.js';
import { atMost, count, size, table, times } from '../markdown.js';

const [ID, DATE, TOKEN] = ['table', '2026-03-02', 'first'];
const NAMES = Array.from({ length: 10 }, (_, column) => `fact${column}`);
const JOB = {
  prompt: 'About {{name}}',
  columns: Object.fromEntries(NAMES.map((name) => [name, `Its ${name}`])),
};

export async function tableMemory(lab) {
  const sizes = lab.quick ? [20, 200] : [500, 5000];
  const peaks = { 'the end of a batch': [], '`show`': [], '`report`': [] };
  for (const rows of sizes) {
    const store = join(lab.home, `table-${rows}`);
    await storeTable(store, rows);
    const commands = [
      [pathOf('workers/end-batch.js'), ID, TOKEN],
      [CLI, 'show', ID],
      [CLI, 'report', ID, '--out', `${store}-out`],
    ];
    for (const [index, list] of Object.values(peaks).entries()) {
      const { stderr } = await lab.node(['--import', METER, ...commands[index]], { store });
      list.push(JSON.parse(stderr.split('\n').at(-1)).peakRss);
    }
  }
  return {
    title: `Peak RSS for a table of ${NAMES.length} columns`,
    body: table(
      ['What', ...sizes.map((rows) => `${count(rows)} rows`)],
      Object.entries(peaks).map(([what, both]) => [what, ...both.map(size)]),
    ),
    targets: Object.entries(peaks).map(([what, [few, many]]) =>
      atMost(`Ten times the rows: peak RSS of ${what}`, many / few, 1.25, times),
    ),
  };
}

/** A batch whose jobs have all completed, just before its end. Nothing is synced to disk. */
async function storeTable(root, rows) {
  const create = async (key, content) => {
    mkdirSync(dirname(join(root, key)), { recursive: true });
    writeFileSync(join(root, key), content);
    return true;
  };
  const store = new Store({ ...folderStorage(root), create });
  const keys = Array.from({ length: rows }, (_, row) => `firm${row}`);
  const entries = withRuns(
    ID,
    'all',
    keys.map((key) => ({ key, suffix: key, job: JOB, vars: { name: key } })),
  );
  const header = { type: 'batch', fingerprint: 'all', title: 'Firms', date: DATE, jobs: rows };
  const terms = {
    manifest: 'm',
    budgetUsd: null,
    concurrency: 1,
    limits: {},
    economy: false,
    out: null,
    webhook: null,
  };
  const placement = { token: TOKEN, taskQueue: 'none' };
  const start = { kind: 'batch', log: store.batch(ID), header, terms, manifest: { entries } };
  await beginExecution(store, start, placement, () => true);

  const job = await freezeJob(JOB, { date: DATE, economy: false, readAttachment: () => undefined });
  const bill = { usage: NO_USAGE, micros: 1000, savedMicros: 0 };
  for (const { key, run } of entries) {
    const log = store.run(run.id);
    const cells = NAMES.map((name, index) => ({ value: `${name} of ${key}`, claims: [index] }));
    for (const record of [
      { type: 'job', fingerprint: run.fingerprint, batch: ID, job },
      { type: 'execution', ...placement, ...termsOfJob(terms, { job: JOB }) },
      { type: 'attempt', attempt: key, segment: 1, ask: 'open' },
      {
        type: 'segment',
        attempt: key,
        bill,
        message: { content: answerAbout(key), stop_reason: 'end_turn' },
      },
      { type: 'task', task: 'cells', isWhole: true, findings: { columns: job.columns, cells } },
    ])
      await log.append(() => record);
    await log.append((state) => resultRecord(state, { status: 'completed' }));
  }
}

/** One claim for each column, with two quotes of 150 characters. */
function answerAbout(firm) {
  return NAMES.flatMap((name) => {
    const sources = ['news', 'register'].map((site) => ({
      url: `https://${site}.example/${firm}/${name}`,
      title: `${firm} in the ${site}`,
      quote: `The ${site} gives the ${name} of ${firm}`.padEnd(150, ' in plain words'),
    }));
    return blocks.text(`It is ${name} of ${firm}.\n`, sources);
  });
}
