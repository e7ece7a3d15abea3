// What a batch buys after its research, through the command line: cells, comparisons and write-ups.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { json, shapeOf } from './support/checks.js';
import { terminal } from './support/cli.js';
import { citing, linesIn } from './support/tables.js';
import { answer, costing, gate, pause, uniqueId } from './support/world.js';

const NAMES = ['Acme', 'Bolt', 'Crane'];

it.each(['cells', 'changed'])('a kill during a call for %s costs only that call', async (shape) => {
  const held = gate();
  let staff = '10 staff';
  let isArmed = false;
  const replies = {
    research: () => citing(`It has ${staff}.`),
    cells: () => json({ cells: [{ column: 'staff', value: staff, claims: [1] }] }),
    changed: () => json({ changed: true, summary: 'It has grown.' }),
  };
  const kindOf = (request) => shapeOf(request) ?? 'research';
  function script(request) {
    const isHeld = isArmed && kindOf(request) === shape && request.prompt.includes('Bolt');
    if (isHeld) isArmed = false;
    return { ...replies[kindOf(request)](), ...(isHeld && { midStream: held.midStream }) };
  }
  const user = await terminal({}, { script });
  const jobs = NAMES.map((id) => ({ id, prompt: `News of ${id}`, columns: { staff: 'How many' } }));
  const command = ['batch', user.file(`${uniqueId('list')}.json`, jobs), '--concurrency', '1'];
  expect((await user.cli(command)).code).toBe(0);

  [staff, isArmed] = ['99 staff', true];
  const before = user.api.requests.length;
  const secondNight = [...command, '--again', '--since', 'last', '--out', 'night', '--json'];
  const killed = user.start(secondNight);
  await held.reached;
  await killed.kill();
  const result = (await user.cli(secondNight)).json();

  expect(result).toMatchObject({ counts: { completed: 3 }, lost: { attempts: 1 } });
  expect(linesIn(join(user.cwd, 'night'))).toMatchObject(
    NAMES.map(() => ({ change: { kind: 'changed' }, cells: { staff: { value: '99 staff' } } })),
  );
  const bought = user.api.requests.slice(before).map(kindOf);
  expect(bought.sort()).toEqual([...NAMES.flatMap(() => Object.keys(replies)), shape].sort());
});

it("a write-up of one job is bought once, and reaches its batch's cost and files", async () => {
  const script = ({ body }) =>
    body.tool_choice?.type === 'none' ? answer('Known so far.', costing(0.05)) : pause(costing(0.1));
  const user = await terminal({}, { script });
  const jobs = NAMES.map((id) => ({ id, prompt: `News of ${id}`, limits: { maxContinuations: 0 } }));
  const file = user.file(`${uniqueId('list')}.json`, jobs);
  const batch = (await user.cli(['batch', file, '--out', 'night', '--json'])).json();
  expect(batch).toMatchObject({ counts: { aborted: 3 }, costUsd: 0.3 });

  await user.cli(['resume', batch.jobs[1].id, '--wrap-up']);
  await user.cli(['resume', batch.jobs[1].id, '--wrap-up']);
  expect(user.api.requests).toHaveLength(4);
  expect((await user.cli(['show', batch.id, '--json'])).json().costUsd).toBe(0.35);
  const isWrittenUp = ({ partial }) => partial === 'Known so far.';
  expect(linesIn(join(user.cwd, 'night')).map(isWrittenUp)).toEqual([false, true, false]);
});
