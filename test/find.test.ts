import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { readBatchFile } from '../src/jobs/files/batch-file.js';
import { openStore } from '../src/store/store.js';
import { tagsIn } from '../src/testing/demo-tables.js';
import { blocks } from '../src/testing/index.js';
import { trapFor } from './chaos/traps.js';
import { claimsIn, json, shapeOf, urlToRead } from './support/checks.js';
import { terminal } from './support/cli.js';
import { library } from './support/library.js';
import { costing, gate, tempFolder, uniqueId } from './support/world.js';

const siteOf = (name) => `https://example.com/${name.toLowerCase().replace(/\W/g, '').slice(0, 4)}`;
const sentence = (name) => `${name} makes cells.`;

/** What each search finds. The names say how the reader of its notes answers. */
const WEB = {
  A: ['Alder AB', 'Birch', 'Wrong Oak', '=Fir {{date}}'],
  B: ['ALDER', 'Birk Cells', 'Maybe Elm'],
  C: ['Cedar', 'Birch'],
  D: ['Cedar Ltd.'],
  E: ['Cedar', 'Alder Oy'],
};

function kindOf(request) {
  const shape = shapeOf(request);
  if (shape === 'questions') return request.prompt.includes('<searched>') ? 'gaps' : 'plan';
  if (urlToRead(request)) return 'read';
  return shape ?? (request.prompt.startsWith('Research ') ? 'row' : request.prompt.split('\n')[0]);
}

function candidatesOf(request) {
  const named = claimsIn(request).map((text, index) => {
    const name = text.replace(' makes cells.', '');
    const match = { Wrong: 'no', Maybe: 'unknown' }[name.split(' ')[0]] ?? 'yes';
    const url = name === 'Cedar' ? 'https://invented.example/cedar' : siteOf(name);
    return { name, url, match, claims: [index + 1], reason: `It is ${match}.` };
  });
  return json({ candidates: [...named, { name: 'Remembered', url: null, match: 'yes', claims: [99] }] });
}

const STEPS = {
  plan: () => json({ questions: ['A', 'B'] }),
  gaps: ({ prompt }) =>
    json({ questions: ['C', 'D'].filter((next) => !prompt.includes(`\n${next}\n`)).slice(0, 1) }),
  candidates: candidatesOf,
  same({ prompt }) {
    const birches = tagsIn(prompt, 'candidate').flatMap(({ text }, index) =>
      text.startsWith('Bir') ? index + 1 : [],
    );
    return json({ same: [birches, [0, 500]] });
  },
  read: (request) => ({
    content: [blocks.fetch(urlToRead(request), { text: 'We make cells. We closed.' }), blocks.text('done')],
  }),
  verdicts: (request) =>
    json({
      verdicts: claimsIn(request).map((text, index) =>
        text.startsWith('Cedar')
          ? { claim: index + 1, verdict: 'contradicted', quote: 'We closed.' }
          : { claim: index + 1, verdict: 'supported', quote: 'We make cells.' },
      ),
    }),
  row: () => ({
    content: [
      blocks.search('staff'),
      blocks.text('It has 7 staff.', [{ url: siteOf('x'), title: 'X', quote: '7 staff' }]),
    ],
    ...costing(0.1),
  }),
  cells: () => json({ cells: [{ column: 'staff', value: 7, claims: [1] }] }),
};
const search = (question, more = costing(0.1)) => ({
  content: [
    blocks.search(question),
    ...WEB[question].flatMap((name) => [
      blocks.text(sentence(name), [{ url: siteOf(name), title: name, quote: 'We make cells.' }]),
      blocks.text('\n'),
    ]),
  ],
  ...more,
});

let instead;
beforeEach(() => void (instead = {}));
function script(request) {
  const kind = kindOf(request);
  return instead[kind]?.(request) ?? STEPS[kind]?.(request) ?? search(kind);
}
const { longhaul, api, notices } = await library({ simulator: { script } });

async function sentBy(act) {
  const before = api.requests.length;
  const result = await act();
  const requests = api.requests.slice(before);
  expect(requests.flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
  return {
    result,
    requests,
    searches: requests
      .map(kindOf)
      .filter((kind) => kind in WEB)
      .sort(),
  };
}
const find = (options, description = uniqueId('Makers')) =>
  sentBy(async () => (await longhaul.find(description, options)).result());
const namesOf = (list) => list.map(({ name }) => name);
const ALL = ['Alder AB', 'Birch', '=Fir {{date}}', 'Cedar'];

describe('find', () => {
  it('lists what the evidence shows, once each, checks it, and stops when nothing is new', async () => {
    const out = tempFolder();
    const { result, requests, searches } = await find({ require: ['has shipped'], check: true, out });
    expect(searches).toEqual(['A', 'B', 'C', 'D']);
    expect(result).toMatchObject({
      status: 'completed',
      stopped: 'no_new_items',
      usage: api.bill((sent) => requests.includes(sent)),
      unsure: [{ name: 'Remembered', evidence: [] }, { name: 'Maybe Elm' }],
      rejected: [{ name: 'Wrong Oak', reason: expect.stringContaining('It is no.') }],
    });
    expect(
      result.items.map(({ name, url, verdict, evidence }) => [name, url, verdict, evidence.length]),
    ).toEqual([
      ['Alder AB', siteOf('Alder'), 'supported', 2],
      ['Birch', siteOf('Birch'), 'supported', 2],
      ['=Fir {{date}}', siteOf('Fir date'), 'supported', 1],
      ['Cedar', siteOf('Cedar'), 'contradicted', 2],
    ]);
    expect(result.markdown).not.toMatch(/complete/i);
    for (const request of requests.filter((each) => /^(plan|gaps|candidates|[A-D])$/.test(kindOf(each))))
      expect(request.prompt).toContain('has shipped');
    expect(requests.find((each) => kindOf(each) === 'gaps').prompt).toContain('<found>\nAlder AB\nBirch\n');

    expect(readFileSync(join(out, 'list.csv'), 'utf8')).toContain("\r\n'=Fir");
    expect(readFileSync(join(out, 'list.csv'), 'utf8')).toMatch(/Cedar,.*,contradicted,We closed\./);
    for (const file of ['list.xlsx', 'list.csv']) {
      const jobs = await readBatchFile(join(out, file), { template: 'About {{name}}', key: 'name' });
      expect(jobs.map(({ id }) => id)).toEqual(ALL);
    }
    expect(readFileSync(join(out, 'report.html'), 'utf8')).toMatch(
      /Cedar[^]*The source says:[^]*We closed\.[^]*Unsure[^]*Maybe Elm[^]*Rejected[^]*It is no\./,
    );
  });

  it('leaves out excluded names and their aliases, and stops at its limit, in economy too', async () => {
    const { result, requests, searches } = await find({
      exclude: ['älder', 'Birchwood'],
      limit: 2,
      economy: true,
    });
    expect(namesOf(result.items)).toEqual(['=Fir {{date}}', 'Cedar']);
    expect(result).toMatchObject({ status: 'completed', stopped: 'limit', items: [{}, { url: null }] });
    expect(searches).toEqual(['A', 'B', 'C']);
    expect(new Set(requests.map(({ via }) => via))).toEqual(new Set(['batch']));
  });

  it('fails with the items so far when a branch does, and buys only that one again', async () => {
    instead.A = () => ({ error: 400, message: 'No.' });
    const { result } = await find({ rounds: 0 });
    expect(result).toMatchObject({
      status: 'failed',
      stopped: null,
      error: expect.stringContaining('Branch 1'),
    });
    expect(namesOf(result.items)).toEqual(['ALDER', 'Birk Cells']);

    instead = {};
    const handle = await longhaul.getRun(result.id);
    const again = await sentBy(() => handle.resume().then(() => handle.result()));
    expect(again.searches).toEqual(['A']);
    expect(again.result).toMatchObject({ status: 'completed', stopped: 'rounds', items: { length: 3 } });
  });

  it('checks the items and fills their table although a branch has failed, and adds the rest on resume', async () => {
    instead.A = () => ({ error: 400, message: 'No.' });
    const { result } = await find({ rounds: 0, check: true, columns: { staff: { type: 'number' } } });
    expect(result).toMatchObject({ status: 'failed', items: Array(2).fill({ verdict: 'supported' }) });
    expect((await (await longhaul.getBatch(result.table)).result()).counts).toEqual({ completed: 2 });

    instead = {};
    const handle = await longhaul.getRun(result.id);
    const more = await sentBy(() => handle.resume().then(() => handle.result()));
    expect(more.result).toMatchObject({
      status: 'completed',
      items: Array(3).fill({ verdict: 'supported' }),
    });
    expect((await (await longhaul.getBatch(more.result.table)).result()).counts).toEqual({ completed: 3 });
  });

  it('fills a table of what the money found, and with more looks further and buys only the new rows', async () => {
    instead.A = instead.B = (request) => search(kindOf(request), costing(0.38));
    const { result } = await find({ budgetUsd: 2, columns: { staff: { type: 'number' } } });
    expect(result).toMatchObject({ status: 'aborted', reason: 'max_cost', stopped: 'budget' });
    const table = await (await longhaul.getBatch(result.table)).result();
    expect(table.jobs.map(({ key, cells }) => [key, cells.staff.value])).toEqual(
      ALL.slice(0, 3).map((key) => [key, 7]),
    );
    const page = await (await longhaul.getBatch(result.table)).report(tempFolder());
    expect(readFileSync(page, 'utf8')).toContain(`${siteOf('Birch')}</bdi></small></a></th>`);
    expect(result.costUsd + table.budgetUsd).toBeCloseTo(2);

    const handle = await longhaul.getRun(result.id);
    expect((await handle.details()).nextCommand).toBe(`longhaul resume ${result.id} --budget 4`);
    const more = await sentBy(() => handle.resume({ budgetUsd: 4 }).then(() => handle.result()));
    expect(more.searches).toEqual(['C', 'D']);
    expect(namesOf(more.result.items)).toEqual(ALL);
    expect(more.requests.filter((each) => kindOf(each) === 'row')).toHaveLength(1);
    const larger = await (await longhaul.getBatch(more.result.table)).result();
    expect(larger.counts).toEqual({ completed: 4 });
    expect(more.result.costUsd + table.costUsd + larger.budgetUsd).toBeCloseTo(4);
  });

  it('names --budget when it is resumed with its money spent', async () => {
    instead.A = instead.B = (request) => search(kindOf(request), costing(0.5));
    const { result } = await find({ budgetUsd: 1 });
    await (await longhaul.getRun(result.id)).resume();
    expect(notices.at(-1)).toContain('Its budget is spent. Raise --budget');
  });

  it('checks what the money found, and keeps each verdict with its claim as the list grows', async () => {
    instead.A = instead.B = (request) => search(kindOf(request), costing(0.33));
    const first = await find({ budgetUsd: 1, check: true });
    expect(first.result).toMatchObject({ status: 'aborted', stopped: 'budget' });
    expect(first.result.items.map(({ verdict }) => verdict)).toEqual(Array(3).fill('supported'));

    // Alder is seen again, so the claims of all later items move.
    instead.C = () => search('E');
    const handle = await longhaul.getRun(first.result.id);
    const more = await sentBy(() => handle.resume({ budgetUsd: 4 }).then(() => handle.result()));
    expect(more.result.status).toBe('completed');
    expect(more.result.claims.map(({ text, verdict }) => [text, verdict])).toEqual(
      ['Alder AB', 'ALDER', 'Alder Oy', 'Birch', 'Birk Cells', ALL[2], 'Cedar', 'Cedar Ltd.'].map((name) => [
        sentence(name),
        name.startsWith('Cedar') ? 'contradicted' : 'supported',
      ]),
    );
    const judged = more.requests.filter((each) => kindOf(each) === 'verdicts').flatMap(claimsIn);
    expect(judged.sort()).toEqual(['Alder Oy', 'Cedar Ltd.', 'Cedar'].map(sentence));
  });

  it('cancels its table with it, and resumes the one that was asked for last', async () => {
    const description = uniqueId('Makers');
    const { result } = await find({ rounds: 0 }, description);
    const held = gate();
    instead.row = () => ({ ...STEPS.row(), midStream: held.midStream });
    const columns = { staff: { type: 'number' } };
    const filling = (await longhaul.find(description, { rounds: 0, columns })).result();
    await held.reached;
    const handle = await longhaul.getRun(result.id);
    const { table } = await handle.cancel();
    await filling;
    held.open();
    expect((await (await longhaul.getBatch(table)).result()).counts.completed).toBeUndefined();

    instead = {};
    await handle.resume();
    expect(await handle.result()).toMatchObject({ table });
    expect((await (await longhaul.getBatch(table)).result()).counts).toEqual({ completed: 3 });
  });

  it('names the reading of a branch, and not the branch, when that fails', async () => {
    instead.candidates = () => ({ error: 400, message: 'No.' });
    const { result } = await find({ rounds: 0 });
    expect(result.error).toMatch(/^The reading of Branch 1 \("A"\) failed/);
  });

  it.each([
    [' ', {}, 'Describe what to find'],
    ['Makers', { limit: 0 }, '"limit" must be'],
    ['Makers', { require: [''] }, '"require" must be'],
    ['Makers', { budgetUsd: 0.1 }, 'too small'],
    ['Makers', { budgetUsd: 0.4, columns: { staff: 'How many?' } }, 'A budget of $0.40 is too small'],
    ['Makers', { columns: { staff: { type: 'colour' } } }, 'The table'],
  ])('refuses %j with %j before it spends', async (description, options, message) => {
    const { requests } = await sentBy(() =>
      expect(longhaul.find(description, options)).rejects.toThrow(message),
    );
    expect(requests).toEqual([]);
  });
});

describe('longhaul find', () => {
  const FIND_WITH_TABLE = ['find', 'Makers', '--rounds', '0', '--column', 'staff (number)'];

  it.each([
    ['the background', []],
    ['a standing worker', ['--task-queue', uniqueId('lists')]],
  ])('leaves the list and its table to %s', async (_, queue) => {
    const { cli, worker, cwd, store } = await terminal({}, { script });
    if (queue.length > 0) await worker(queue);
    const held = gate();
    instead.same = (request) => ({ ...STEPS.same(request), midStream: held.midStream });
    const args = [...FIND_WITH_TABLE, '--out', join(cwd, 'makers')];
    const { id } = (await cli([...args, ...queue, '--detach', '--json'])).json();
    held.open();

    const waited = await cli(['wait', id, '--json']);
    expect(waited.code, waited.stderr).toBe(0);
    expect(waited.stderr).toContain('The sheet and the report are in');
    expect(waited.json()).toMatchObject({ table: expect.stringContaining(id), items: { length: 3 } });
    expect(readFileSync(join(cwd, 'makers/results.csv'), 'utf8')).toMatch(/Birch,https:\S+,7,/);
    // `wait` names this log if the worker dies.
    const table = await (await openStore(store)).batch(waited.json().table).sync();
    expect(table.state.plan.owner?.log).toEqual(
      queue.length > 0 ? undefined : expect.stringMatching(/\.log$/),
    );
  });

  it('goes on to the table with `resume --all`, which says if that is unfinished', async () => {
    const { cli, start } = await terminal({}, { script });
    const held = gate();
    instead.same = (request) => ({ ...STEPS.same(request), midStream: held.midStream });
    const first = start(FIND_WITH_TABLE);
    await held.reached;
    await first.kill();
    instead = {
      row: ({ prompt }) => (prompt.includes('Birch') ? { error: 400, message: 'No.' } : undefined),
    };
    held.open();

    const resumed = await cli(['resume', '--all', '--json']);
    expect(resumed.code, resumed.stderr).toBe(3);
    const [list, table] = resumed.json();
    expect(list).toMatchObject({ status: 'completed', table: table.id });
    expect(table.counts).toEqual({ completed: 2, failed: 1 });
  });

  it('gets its table from `resume --all` after a kill just before it, and `wait` names the log of that worker', async () => {
    const user = await terminal({}, { script });
    const { cli, home, cwd } = user;
    const [trap, id, held] = [trapFor(user), uniqueId('makers'), gate()];
    const logs = () => readdirSync(join(home, 'logs')).map((name) => join(home, 'logs', name));
    const logNamedFor = async (work) => /Its log is (\S+)\. /.exec((await cli(['wait', work])).stderr)?.[1];
    trap.set({ point: 'complete', needles: ['"type":"result"', `/${id}/0`], signal: 'SIGKILL' });
    await cli([...FIND_WITH_TABLE, '--id', id, '--out', 'makers', '--detach'], trap.env);
    const [first] = logs();
    expect(await logNamedFor(id)).toBe(first);

    instead.row = () => ({ ...STEPS.row(), midStream: held.midStream });
    expect((await cli(['resume', '--all', '--detach', '--json'])).json()).toEqual([{ id }]);
    await held.reached;
    const second = logs().find((log) => log !== first);
    process.kill(Number(/as process (\d+)/.exec(readFileSync(second, 'utf8'))[1]), 'SIGKILL');
    expect([await logNamedFor(id), existsSync(join(cwd, 'makers/list.csv'))]).toEqual([second, true]);
  });

  it('keeps its columns if it is killed just as the search begins', async () => {
    const user = await terminal({}, { script });
    const trap = trapFor(user);
    trap.set({ point: 'complete', needles: ['"type":"execution"'], signal: 'SIGKILL' });
    expect(await user.cli(FIND_WITH_TABLE, trap.env)).toMatchObject({ code: null });
    const [list, table] = (await user.cli(['resume', '--all', '--json'])).json();
    expect([list.status, table?.counts]).toEqual(['completed', { completed: 3 }]);
  });

  it('survives a kill, fills the table in the same folder, and a later search gives the newcomers', async () => {
    const { cli, start, cwd, api: own } = await terminal({}, { script });
    const held = gate();
    instead.same = (request) => ({ ...STEPS.same(request), midStream: held.midStream });
    const args = [...FIND_WITH_TABLE, '--out', 'makers', '--json'];
    const first = start(args);
    await held.reached;
    await first.kill();
    instead = {};
    held.open();

    const second = await cli(args);
    expect(second.code, second.stderr).toBe(0);
    expect(second.json()).toMatchObject({
      stopped: 'rounds',
      table: expect.any(String),
      items: { length: 3 },
    });
    expect(own.requests.map(kindOf).filter((kind) => /^(plan|candidates|A|B)$/.test(kind))).toHaveLength(5);
    for (const name of ['list.csv', 'list.xlsx', 'list.html', 'results.xlsx'])
      expect(existsSync(join(cwd, 'makers', name)), name).toBe(true);
    expect(readFileSync(join(cwd, 'makers/results.csv'), 'utf8')).toMatch(/Birch,https:\S+,7,/);

    const later = ['find', 'Makers', '--exclude', 'makers/list.xlsx'];
    expect(await cli([...later, '--out', 'makers'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is an input'),
    });
    const { stdout } = await cli(later);
    expect(stdout).toMatch(/^Found 1 item\. .*\n\n- \*\*Cedar\*\*/);
  });
});
