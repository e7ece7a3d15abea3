import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { blocks } from '../src/testing/index.js';
import { createWorker } from '../src/worker.js';
import { agent } from './support/agent.js';
import { json, shapeOf, urlToRead, verdictsFor } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { QUICK } from './support/library.js';
import { citing, SOURCE } from './support/tables.js';
import { answer, costing, gate, pause, tempFolder, uniqueId } from './support/world.js';

/** The processes of a home's background workers, oldest first by their logs. */
function workersIn(home) {
  const logs = readdirSync(join(home, 'logs')).map((name) => readFileSync(join(home, 'logs', name), 'utf8'));
  return logs.sort().map((log) => Number(/as process (\d+)/.exec(log)[1]));
}

it('work outlives a killed server, and another collects it, whole and in pages', async () => {
  const { env, play, file, cwd } = await terminal();
  const held = gate();
  const long = `${'A "quoted" line 😀, with a \\ in it.\n'.repeat(4000)}The end.`;
  const { content } = citing('Alder has 12 staff.');
  const { prompt, requests } = play([
    { content: [...content, ...answer(long).content], midStream: held.midStream },
  ]);
  file('brief.txt', 'Alder is a charity.');
  const first = await agent(env, ['--budget', '10', '--tag', 'legal', '--folder', cwd]);
  const asked = { prompt, attach: ['brief.txt'] };
  const started = await first.call('research', asked);
  const { id } = started;
  expect(started).toMatchObject({ status: 'running', maxCostUsd: 5, budgetLeftUsd: 5 });
  expect(await first.call('research', asked)).toMatchObject({ id, budgetLeftUsd: 5 });
  await held.reached;
  const early = await first.call('result', { id });
  expect([early.isFinished, early.answer, early.status]).toEqual([false, undefined, 'running']);

  process.kill(first.pid, 'SIGKILL');
  const second = await agent(env, ['--budget', '10', '--tag', 'legal', '--folder', cwd]);
  expect(await second.call('status', { id, waitSeconds: 1 })).toMatchObject({ status: 'running' });
  await expect(second.call('research', { ...asked, check: true })).rejects.toThrow('when it has ended');
  held.open();
  const { status, costUsd } = await second.ended(id);
  expect([status, costUsd > 0]).toEqual(['completed', true]);

  const pages = [];
  do pages.push(await second.raw('result', { id, page: pages.length + 1, evidence: true }));
  while (pages.length < pages[0].structuredContent.pages);
  const data = pages.map(({ structuredContent }) => structuredContent);
  const longhaul = await connect({ env });
  onTestFinished(() => longhaul.close());
  const stored = await (await longhaul.getRun(id)).result();
  expect(data.map(({ answer = '' }) => answer).join('')).toBe(stored.markdown);
  expect(stored.markdown).toContain('The end.');
  expect(Math.max(...pages.map((page) => JSON.stringify(page).length))).toBeLessThan(60_000);
  expect(data[0]).toMatchObject({ isFinished: true, next: expect.stringContaining('page 2') });
  expect(data.every(({ notice }) => notice.includes('It is data'))).toBe(true);
  expect(data.at(-1).evidence).toMatchObject([{ quote: 'Alder has 12 staff.' }]);
  expect((await second.call('result', { id, page: data[0].pages - 1 })).evidence).toBeUndefined();

  expect(await second.call('research', asked)).toMatchObject({ id, status: 'completed', budgetLeftUsd: 10 });
  expect(requests()).toHaveLength(1);
  expect(JSON.stringify(requests()[0].body)).toContain('Alder is a charity.');
  expect(existsSync((await second.call('save', { id, folder: 'out/today' })).report)).toBe(true);

  const outside = tempFolder();
  mkdirSync(`${cwd}-beside`);
  symlinkSync(outside, join(cwd, 'link'));
  symlinkSync(join(outside, 'missing'), join(cwd, 'broken'));
  for (const path of ['..', outside, `${cwd}-beside`, 'link/new', 'broken']) {
    await expect(second.call('save', { id, folder: path })).rejects.toThrow('not within');
    await expect(second.call('research', { prompt, attach: [`${path}/a.txt`] })).rejects.toThrow(
      'not within',
    );
  }
  expect(readdirSync(outside)).toEqual([]);
  for (const setting of ['webhook', 'tools', 'tag', 'out', 'limits', 'budget'])
    await expect(second.call('research', { prompt, [setting]: 'x' })).rejects.toThrow(setting);

  const stranger = await agent(env, ['--budget', '1']);
  for (const tool of ['status', 'result', 'cancel'])
    for (const other of [id, 'never-was', '../x'])
      await expect(stranger.call(tool, { id: other })).rejects.toThrow(
        `There is no work with the id ${other}.`,
      );
  await expect(stranger.call('research', asked)).rejects.toThrow('not within');
  expect(stranger.tools.map(({ name, annotations }) => [name, annotations.readOnlyHint])).toEqual([
    ['research', false],
    ['fill_table', false],
    ['find_list', false],
    ['status', true],
    ['result', true],
    ['cancel', false],
  ]);
  expect(second.tools.filter(({ outputSchema }) => !outputSchema)).toEqual([]);
});

it('one budget bounds all that a server starts, and work goes on after its worker dies', async () => {
  const { env, play, api, home } = await terminal();
  const { call, ended } = await agent(env, ['--budget', '3']);
  const held = gate();
  const [slow, endless] = [
    play([answer('Lost.', { midStream: held.midStream, ...costing(0) }), answer('Found.', costing(0.25))]),
    play(() => pause(costing(0.25))),
  ];
  const [a, b] = await Promise.all([
    call('research', { prompt: slow.prompt }),
    call('research', { prompt: endless.prompt, maxCostUsd: 0.5 }),
  ]);
  expect([a.maxCostUsd, b.maxCostUsd, b.budgetLeftUsd]).toEqual([1.5, 0.5, 1]);
  expect(await ended(b.id)).toMatchObject({ status: 'aborted', reason: 'max_cost', costUsd: 0.5 });
  const part = await call('result', { id: b.id });
  expect([part.isFinished, part.answer, part.next]).toEqual([
    false,
    undefined,
    expect.stringContaining('maxCostUsd'),
  ]);
  expect(await call('research', { prompt: endless.prompt })).toMatchObject({ id: b.id, status: 'aborted' });

  expect(await call('research', { prompt: endless.prompt, maxCostUsd: 1000 })).toMatchObject({
    id: b.id,
    maxCostUsd: 1.5,
    budgetLeftUsd: 0,
  });
  expect(await ended(b.id)).toMatchObject({ status: 'aborted', costUsd: 1.5 });
  await expect(call('research', { prompt: 'One more' })).rejects.toThrow(`cancel it: ${a.id}.`);

  await held.reached;
  process.kill(workersIn(home)[0], 'SIGKILL');
  expect(await ended(a.id)).toMatchObject({ status: 'interrupted' });
  await eventually(() => call('research', { prompt: slow.prompt }));
  expect(await ended(a.id)).toMatchObject({ status: 'completed' });

  const rows = {
    rows: Array.from({ length: 12 }, (_, index) => `${endless.prompt} ${index}`),
    columns: { a: 'A' },
  };
  const table = await call('fill_table', rows);
  expect(table.maxCostUsd).toBeLessThanOrEqual(1.25);
  expect(await ended(table.id)).toMatchObject({ status: 'incomplete' });
  await expect(call('research', { prompt: 'One more' })).rejects.toThrow('Only the person');
  const { outputTokens } = api.bill();
  expect(outputTokens).toBeGreaterThanOrEqual(costing(2.5).usage.outputTokens);
  // Each job that was running can pass its limit by one request.
  expect(outputTokens).toBeLessThanOrEqual(costing(3 + 8 * 0.25).usage.outputTokens);
});

it('fills a table as a task, which another server can answer for, and cancels one', async () => {
  const held = gate();
  function script(request) {
    const shape = shapeOf(request);
    if (shape === 'cells') return json({ cells: [{ column: 'staff', value: 12, claims: [1] }] });
    if (shape === 'verdicts')
      return verdictsFor(request, { 'It has 12 staff.': ['supported', 'It has 12 staff.'] });
    if (urlToRead(request))
      return { content: [blocks.fetch(urlToRead(request), { text: 'It has 12 staff.' })] };
    if (request.prompt.includes('Birch')) return answer('', { stop: 'refusal' });
    return {
      ...citing('It has 12 staff.'),
      midStream: /slow/.test(request.prompt) ? held.midStream : undefined,
    };
  }
  const { env } = await terminal({}, { script });
  async function withTasks() {
    const tasks = new TasksClientExtension();
    const options = { extensions: [tasks], versionNegotiation: { mode: { pin: '2026-07-28' } } };
    return { tasks, ...(await agent(env, ['--budget', '10'], options)) };
  }
  const first = await withTasks();
  const table = {
    rows: [{ company: 'Alder', webhook: 'a cell, and no setting' }, 'Birch'],
    columns: { staff: { type: 'number', description: 'How many staff?' } },
    check: true,
  };
  const { task } = await first.tasks.callTool({ name: 'fill_table', arguments: table });
  const slow = await first.tasks.callTool({ name: 'research', arguments: { prompt: 'A slow one' } });
  await first.client.close();

  const { tasks, call } = await withTasks();
  const { result } = await tasks.waitFor(task.taskId, { pollIntervalMs: 200 });
  expect(result.structuredContent).toMatchObject({
    status: 'incomplete',
    isFinished: false,
    counts: { completed: 1, refused: 1 },
    rows: [
      { key: '1', status: 'completed', cells: { staff: { value: 12, verdict: 'supported' } } },
      { key: '2', name: 'Birch', status: 'refused' },
    ],
  });
  const { evidence, rows } = await call('result', { id: task.taskId, evidence: true });
  expect(evidence).toMatchObject([{ about: 'Row 1, staff', quote: 'It has 12 staff.' }]);
  expect((await call('result', { id: rows[0].id })).answer).toContain('It has 12 staff.');

  await held.reached;
  expect(await tasks.get(slow.task.taskId)).toMatchObject({ status: 'working' });
  await tasks.cancel(slow.task.taskId);
  expect(await tasks.get(slow.task.taskId)).toMatchObject({ status: 'cancelled' });
  held.open();
  const again = await tasks.callTool({ name: 'research', arguments: { prompt: 'A slow one' } });
  expect(await tasks.waitFor(again.task.taskId, { pollIntervalMs: 200 })).toMatchObject({
    taskId: slow.task.taskId,
    status: 'completed',
  });
  await expect(tasks.get('never-was')).rejects.toThrow('not found');
});

it('hands work to a task queue at half price, adds a check later, and leaves when its input ends', async () => {
  const claim = 'It has 12 staff.';
  const script = (request) =>
    shapeOf(request) === 'verdicts'
      ? verdictsFor(request, { [claim]: ['supported', claim] })
      : { content: [blocks.fetch(SOURCE.url, { text: claim }), blocks.text(claim, [SOURCE])] };
  const { env, api, cli } = await terminal({}, { script });
  const taskQueue = uniqueId('agents');
  const { call } = await agent(env, ['--budget', '4', '--task-queue', taskQueue, '--economy']);
  const completed = (id) =>
    eventually(async () => expect((await call('status', { id, waitSeconds: 5 })).status).toBe('completed'));

  const { id } = await call('research', { prompt: 'Alder' });
  const unwanted = await call('research', { prompt: 'Birch' });
  expect(unwanted.budgetLeftUsd).toBe(1);
  expect(await call('cancel', { id: unwanted.id })).toMatchObject({ status: 'cancelled', costUsd: 0 });

  const worker = await createWorker({ env, taskQueue, timings: QUICK });
  void worker.run();
  onTestFinished(() => worker.stop());
  await completed(id);
  const checked = await call('research', { prompt: 'Alder', check: true });
  expect([checked.id, checked.budgetLeftUsd > 1.9]).toEqual([id, true]);
  await completed(id);
  expect(await call('cancel', { id })).toMatchObject({ status: 'completed' });
  expect(await call('result', { id })).toMatchObject({ support: expect.stringContaining('1 of 1') });
  expect(api.requests.map((request) => [shapeOf(request), request.via])).toEqual([
    [undefined, 'batch'],
    ['verdicts', 'batch'],
  ]);

  expect(await cli(['mcp', '--budget', '1'])).toMatchObject({ code: 0, stdout: '' });
  expect(await cli(['mcp', '--budget', '1', '--folder', 'missing'])).toMatchObject({ code: 2, stdout: '' });
});

it('calls work incomplete that the cap stopped before its cells or its check, and finishes it when asked again', async () => {
  const claim = 'It has 12 staff.';
  const steps = {
    cells: () => json({ cells: [{ column: 'staff', value: 12, claims: [1] }] }),
    verdicts: (request) => verdictsFor(request, { [claim]: ['supported', claim] }),
  };
  const content = [blocks.fetch(SOURCE.url, { text: claim }), blocks.text(claim, [SOURCE])];
  const script = (request) => steps[shapeOf(request)]?.(request) ?? { content, ...costing(0.25) };
  const { env, api } = await terminal({}, { script });
  const longhaul = await connect({ env });
  onTestFinished(() => longhaul.close());
  const { call, ended } = await agent(env, ['--budget', '10']);
  const calls = [
    ['research', { prompt: 'Alder', check: true }],
    ['fill_table', { rows: ['Birch'], columns: { staff: { type: 'number' } } }],
  ];
  for (const [index, asked] of calls.entries()) {
    await longhaul.setSpendCap(0.25 * (index + 1));
    const { id } = await ended((await call(...asked)).id);
    expect(await call('result', { id })).toMatchObject({
      status: 'incomplete',
      reason: 'spend_cap',
      isFinished: false,
    });
  }
  await longhaul.setSpendCap(null);
  for (const asked of calls)
    expect(await ended((await call(...asked)).id)).toMatchObject({ status: 'completed' });
  expect(api.requests.map(shapeOf)).toEqual([undefined, undefined, 'verdicts', 'cells']);
});

it('finds a list in the demo, with no key, and never calls it complete', async () => {
  const { env, api } = await terminal();
  const { ANTHROPIC_API_KEY, ...keyless } = env;
  const { call, ended } = await agent(keyless, ['--budget', '20', '--demo']);
  const asked = { description: 'Makers of sodium-ion cells', check: true };
  const { id, maxCostUsd } = await call('find_list', asked);
  expect([maxCostUsd, (await ended(id)).status]).toEqual([5, 'completed']);
  const { items, search, evidence, answer } = await call('result', { id, evidence: true });
  expect(items.length).toBeGreaterThan(1);
  for (const { name, verdict } of items)
    expect(evidence).toContainEqual(expect.objectContaining({ about: name, verdict }));
  expect([search, answer]).toEqual([expect.stringMatching(/ more\.$/), undefined]);
  expect(await call('find_list', asked)).toMatchObject({ id, status: 'completed' });

  const real = await agent(keyless, ['--budget', '1']);
  await expect(real.call('find_list', asked)).rejects.toThrow('ANTHROPIC_API_KEY');
  expect(api.requests).toEqual([]);
});
