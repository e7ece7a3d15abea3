// Commands that meet earlier or running work of their series. The rules themselves are in unit/series.test.ts.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkedScript } from './support/checked-job.js';
import { shapeOf } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { library } from './support/library.js';
import { purchases, researcher, rowAsked } from './support/rows.js';
import { csvIn, linesIn, textIn } from './support/tables.js';
import { age, answer, costing, gate, tempFolder, textUnder, uniqueId } from './support/world.js';

const ABC = ['Acme', 'Bolt', 'Crane'];
const STAFF = { staff: { description: 'Its staff', type: 'number' } };
const isCheck = (request) => shapeOf(request) === 'verdicts';
const isResearch = (request) => shapeOf(request) === undefined;
const jobsOf = (names, more) => names.map((id) => ({ id, prompt: `Facts about ${id}`, ...more }));

let script;
const { longhaul, open, api, notices, store } = await library({
  simulator: { script: (request) => script(request) },
});

/** `checkedScript`, with the first request of a kind held open. */
function holding(isOfKind) {
  const held = gate();
  let isArmed = true;
  function play(request) {
    const isHeld = isArmed && isOfKind(request);
    if (isHeld) isArmed = false;
    return { ...checkedScript(request), ...(isHeld && { midStream: held.midStream }) };
  }
  return { ...held, play };
}

const hasWaited = (id) =>
  eventually(() => expect(notices).toContainEqual(expect.stringContaining(`Waiting for ${id}`)));

it('keeps finished jobs when their check is killed and a row is added', async () => {
  const held = holding(isCheck);
  const user = await terminal({}, { script: held.play });
  const batch = async (names) =>
    (await user.cli(['batch', user.file('list.json', jobsOf(names)), '--json'])).json();
  const check = user.start(['check', (await batch(ABC)).id]);
  await held.reached;
  await check.kill();
  expect((await batch([...ABC, 'Dune'])).counts).toEqual({ completed: 4 });
  expect(user.api.requests.filter(isResearch)).toHaveLength(4);
});

it('collects the open orders of a killed economy batch after an edit, and counts them all', async () => {
  const held = gate();
  const user = await terminal({}, { script: () => held.midStream().then(() => answer('Hi.', costing(1))) });
  const command = (names) => ['batch', user.file('list.json', jobsOf(names)), '--economy', '--json'];
  const killed = user.start(command(ABC));
  await eventually(() => expect(user.api.requests).toHaveLength(3));
  await eventually(() => expect(textUnder(user.store)).toContain('msgbatch_'));
  await killed.kill();
  // The row that is left behind is in one Message Batch with two that are not.
  const edited = user.cli(command(['Acme', 'Bolt', 'Crate']));
  await eventually(() => expect(user.api.requests).toHaveLength(4));
  held.open();
  expect((await edited).json().counts).toEqual({ completed: 3 });
  expect(user.api.requests).toHaveLength(4);
  expect((await user.cli(['spend', '--json'])).json()).toMatchObject([{ costUsd: 2 }]);
});

it("does not take a night that was killed three days ago for tonight's", async () => {
  const held = gate();
  let [staff, holds] = [10, undefined];
  const research = researcher(() => ({ 'Its staff': staff }));
  const user = await terminal(
    {},
    {
      script: (request) => ({
        ...research(request),
        ...(rowAsked(request) === holds && { midStream: held.midStream }),
      }),
    },
  );
  const file = user.file('list.json', jobsOf(ABC, { columns: STAFF }));
  const command = ['batch', file, '--since', 'last', '--concurrency', '1', '--json'];
  await user.cli(command);
  age(user.store, 24);
  holds = 'Crane';
  const killed = user.start(command);
  await held.reached;
  await killed.kill();

  age(user.store, 72);
  [staff, holds] = [20, undefined];
  const { json, stderr } = await user.cli(command);
  expect(json().jobs.map(({ change }) => change)).toEqual(['changed', 'changed', 'changed']);
  expect(stderr).toContain('a new night begins');
  expect((await user.cli(['ls', '--json', '--status', 'interrupted'])).json()).toEqual([]);
});

it('lets a command that asks for a check wait for running work, and then check it', async () => {
  const other = await open();
  let held = holding(isResearch);
  script = held.play;
  const jobs = jobsOf([uniqueId('Acme'), uniqueId('Bolt')]);
  const running = await longhaul.batch(jobs);
  await held.reached;
  const checked = other.batch(jobs.map((job) => ({ ...job, check: true })));
  await hasWaited(running.id);
  held.open();
  expect((await (await checked).result()).id).toBe(running.id);
  expect(api.requests.filter(isCheck)).toHaveLength(2);

  script = () => ({ error: 400, message: 'No' });
  const failed = await longhaul.start({ prompt: uniqueId('Crane') });
  await failed.result();
  held = holding(isResearch);
  script = held.play;
  await failed.resume();
  await held.reached;
  const same = await other.getRun(failed.id);
  const checking = same.check();
  await hasWaited(failed.id);
  held.open();
  await checking;
  expect((await same.result()).claims).toMatchObject([{ verdict: 'supported' }]);
});

it('keeps a trial a trial when it is checked', async () => {
  script = checkedScript;
  const trial = await longhaul.batch(jobsOf(ABC.map(uniqueId)), { first: 1 });
  await trial.result();
  await trial.check();
  expect(await trial.result()).toMatchObject({
    counts: { completed: 1, not_started: 2 },
    notes: [{ kind: 'first_jobs_only' }],
  });
});

it('shows the last answer and its date in every file, for a row that the budget did not reach', async () => {
  let staff = 10;
  const research = researcher(() => ({ 'Its staff': staff }));
  script = (request) => ({ ...research(request), ...costing(isResearch(request) ? 1 : 0) });
  const out = tempFolder();
  const options = { file: uniqueId('list'), maxAge: '30d', since: 'last', concurrency: 1, out };
  const night = async (more) =>
    (await longhaul.batch(jobsOf(ABC, { columns: STAFF }), { ...options, ...more })).result();
  await night();
  age(store, 40 * 24);
  staff = 20;
  // Acme's research takes all the money, and leaves none for its cells.
  const { id, jobs } = await night({ budgetUsd: 0.5 });

  const day = new Date(Date.now() - 40 * 86_400_000).toISOString().slice(0, 10);
  const old = {
    status: 'not_started',
    lastAnswer: { asOf: expect.stringContaining(day) },
    cells: { staff: { value: 10, asOf: expect.stringContaining(day) } },
  };
  for (const rows of [jobs, linesIn(out)])
    expect(rows).toMatchObject([{ status: 'completed', cells: old.cells }, old, old]);
  expect(csvIn(out)[3]).toEqual(
    expect.arrayContaining(['10', 'not_started', expect.stringContaining(`answer, of ${day}`)]),
  );
  expect(textIn(out, 'Crane.md')).toMatch(new RegExp(`^> .*${day}[^]* is 10`));
  expect(textIn(out, 'report.html')).toContain(`its earlier answer, of ${day}`);
  expect(textIn(out, 'changes.md')).toMatch(/Acme.*\n- Not reached, .*: 2 rows\.\n/);

  age(store, 24);
  const next = await night({ budgetUsd: 0.5 });
  expect(next.jobs.map(({ status, change, cells }) => [status, change, cells.staff.value])).toEqual([
    ['completed', 'changed', 20],
    ['completed', 'unknown', 10],
    ['not_started', 'unknown', 10],
  ]);
  const history = await (await longhaul.getBatch(id)).history('Acme');
  expect(history.map(({ cells }) => cells.staff.value)).toEqual([20, 10]);
});

it("gives a schedule its file's earlier answers, and says when that file has changed", async () => {
  let staff = 10;
  const user = await terminal({}, { script: researcher(() => ({ 'Its staff': staff })) });
  const [name, queue] = [uniqueId('watch'), uniqueId('queue')];
  const list = (names) => user.file('list.json', jobsOf(names, { columns: STAFF }));
  const json = async (...args) => (await user.cli([...args, '--json'])).json();
  const first = await json('batch', list(['Acme']));
  age(user.store, 40 * 24);
  await json('batch', list(['Acme', 'Bolt']), '--max-age', '50d');
  await json(
    'schedule',
    'add',
    name,
    list(ABC),
    '--cron',
    '0 2 29 2 *',
    '--task-queue',
    queue,
    '--since',
    'last',
    '--max-age',
    '30d',
  );
  await user.worker(['--task-queue', queue]);
  list([...ABC, 'Dune']);
  staff = 20;
  const before = user.api.requests.length;
  await user.cli(['schedule', 'trigger', name]);
  await eventually(() =>
    expect(textUnder(join(user.store, 'batches')).match(/"type":"result"/g)).toHaveLength(3),
  );

  const night = await json('show', name);
  expect(night.jobs.map(({ change }) => change)).toEqual(['changed', 'kept', 'new']);
  expect(purchases(user.api.requests.slice(before).filter(isResearch))).toEqual([
    'research Acme: Its staff',
    'research Crane: Its staff',
  ]);
  expect(await json('history', name, 'Acme')).toMatchObject([
    { batch: night.id, cells: { staff: { value: 20 } } },
    { batch: first.id, cells: { staff: { value: 10 } } },
  ]);
  const { stdout } = await user.cli(['ls', '--search', 'acme STAFF" is 10']);
  expect(stdout.trim().split('\n').slice(1)).toEqual([expect.stringContaining(first.jobs[0].id)]);

  const [warning] = night.warnings;
  expect((await user.cli(['schedule', 'ls'])).stderr).toContain(warning);
  const offered = /longhaul (schedule update .*)$/.exec(warning)[1].split(' ');
  expect(await json(...offered)).toMatchObject({ jobs: 4, changedFiles: [] });
  await user.cli(['schedule', 'rm', name]);
});
