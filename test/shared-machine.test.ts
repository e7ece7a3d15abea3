// Any account on a machine can use its embedded server, and read what that holds.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { hasOtherUsers } from '../src/local/accounts.js';
import { openStore } from '../src/store/store.js';
import { blocks } from '../src/testing/index.js';
import { ownServer } from './chaos/own-server.js';
import { json } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { kindOf } from './support/deep.js';
import { historiesOf, library, readable, temporal } from './support/library.js';
import { answer, filesUnder, gate } from './support/world.js';

const held = gate();
function script(request) {
  if (request.prompt.includes('rejected')) return { error: 400, message: `Bad: ${request.prompt}` };
  if (request.prompt.includes('unpaid')) return { error: 401, message: `No key for ${request.prompt}` };
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: ['Where is Zanzibar?', 'What is Zanzibar?'] });
  if (kind === 'gaps') return json({ questions: [] });
  const midStream = request.prompt.includes('slowly') ? held.midStream : undefined;
  return { content: [blocks.search('zanzibar'), blocks.text('Zanzibar is an island.')], midStream };
}
const hidden = await library({ env: { LONGHAUL_PREVIEW: 'false' }, simulator: { script } });

/** All that the server holds of a workflow and its descendants. */
async function heldFor(id) {
  const histories = await historiesOf(id);
  const children = histories.flatMap(({ events }) =>
    events.flatMap((event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? []),
  );
  const { raw } = await temporal.workflow.getHandle(id).describe();
  return [id, readable([histories, raw]), ...(await Promise.all(children.map(heldFor)))].join('\n');
}

it('without previews, no word of a prompt, an answer or an error reaches Temporal, and the user loses none', async () => {
  const { longhaul } = hidden;
  const streaming = await longhaul.start({ prompt: 'Zanzibar, slowly' });
  await held.reached;
  await eventually(async () => {
    const { raw } = await temporal.workflow.getHandle(streaming.id).describe();
    expect(readable(raw.pendingActivities[0].heartbeatDetails)).toContain('attempt');
  });
  const midStream = await heldFor(streaming.id);
  held.open();
  await streaming.result();

  const deep = await longhaul.run({ prompt: 'Survey Zanzibar', deep: true });
  const planned = await longhaul.run({ prompt: 'Plan Zanzibar', deep: { reviewPlan: true } });
  const rejected = await longhaul.run({ prompt: 'Zanzibar rejected' });
  const rows = ['fine', 'unpaid 1', 'unpaid 2', 'unpaid 3', 'late'].map((how) => ({
    id: `Zanzibar ${how}`,
    prompt: 'About {{place}}',
    vars: { place: `Zanzibar ${how}` },
  }));
  const batch = await (await longhaul.batch(rows, { title: 'Zanzibar', concurrency: 1 })).result();

  expect(deep).toMatchObject({ status: 'completed', branches: [{}, {}] });
  expect(await heldFor(planned.id)).toContain('Question 2');
  expect(rejected).toMatchObject({ status: 'failed', error: expect.stringContaining('Bad: Zanzibar') });
  expect(batch.counts).toEqual({ completed: 1, failed: 3, not_started: 1 });
  expect(batch.warnings.join()).toContain('No key for About Zanzibar unpaid 3');
  const all = [
    midStream,
    ...(await Promise.all([streaming, deep, planned, rejected, batch].map(({ id }) => heldFor(id)))),
  ];
  expect(all.join().match(/.{0,80}zanzibar.{0,20}/gi)).toBeNull();

  // Asking for previews is the same command, and an id that holds no text stays as it is.
  const shown = await connect({ env: hidden.env, preview: true });
  onTestFinished(() => shown.close());
  const bought = hidden.api.requests.length;
  expect((await shown.start({ prompt: 'Zanzibar, slowly' })).id).toBe(streaming.id);
  expect((await shown.start({ prompt: 'Survey Zanzibar', deep: true })).id).toBe(deep.id);
  expect(hidden.api.requests).toHaveLength(bought);
  const asked = await longhaul.run({ prompt: 'Zanzibar in the open', preview: true });
  expect(await heldFor(asked.id)).toContain('Zanzibar is an island');
});

it('the embedded server gets text only on a machine of one user, or with --preview', async () => {
  const { cli, play, home } = await terminal();
  const server = await ownServer(home, onTestFinished);
  const holds = (text) => filesUnder(server.folder).some((path) => readFileSync(path).includes(text));
  const quiet = play([answer('Quokkas live on Rottnest.')]);
  const first = (await cli(['run', quiet.prompt, '--json'], server.env)).json();
  expect([holds('Quokkas'), holds('Research this'), /research/.test(first.id)]).toEqual(
    Array(3).fill(!hasOtherUsers()),
  );

  expect((await cli(['run', quiet.prompt, '--json', '--preview'], server.env)).json().id).toBe(first.id);
  expect(quiet.requests()).toHaveLength(1);
  await cli(['run', play([answer('Numbats eat termites.')]).prompt, '--preview'], server.env);
  expect(holds('Numbats')).toBe(true);
});

it("on the embedded server, the CLI's worker runs only what its store holds", async () => {
  const user = await terminal();
  const server = await ownServer(user.home, onTestFinished);
  await user.worker([], server.env);
  const longhaul = await connect({ env: { ...user.env, ...server.env } });
  const connection = await Connection.connect({ address: (await server.running()).address });
  onTestFinished(() => Promise.all([longhaul.close(), connection.close()]));
  const other = new Client({ connection });
  const refusalOf = (type, workflowId, input) =>
    other.workflow.execute(type, { workflowId, taskQueue: 'longhaul', args: [input] }).then(
      () => 'it ran',
      ({ cause }) => (cause.cause ?? cause).type,
    );

  const open = gate();
  const [first, waiting, nightly, inline] = [
    answer('One.', { midStream: open.midStream }),
    answer(),
    answer(),
    answer(),
  ].map((step) => user.play([step]));
  const batch = await longhaul.batch([{ prompt: first.prompt }, { prompt: waiting.prompt }], {
    concurrency: 1,
  });
  await longhaul.schedules.add('nightly', {
    jobs: [{ prompt: nightly.prompt }],
    cron: '0 2 29 2 *',
    timeZone: 'UTC',
  });
  await open.reached;
  const { token: execution } = (await (await openStore(join(user.home, 'store'))).batch(batch.id).sync())
    .state.execution;
  const [template] = (await other.schedule.getHandle('nightly').describe()).action.args;
  const maxCostMicros = 1e9;

  const refusals = await Promise.all([
    refusalOf('research', 'inline', { origin: { job: { prompt: inline.prompt } } }),
    refusalOf('research', `${batch.id}.2`, {
      execution,
      origin: { batch: batch.id, index: 1, maxCostMicros },
    }),
    refusalOf('research', 'side', { execution, origin: { parent: `${batch.id}.1`, maxCostMicros } }),
    refusalOf('batch', 'any-name', template),
    refusalOf('batch', 'nightly-2020-02-29T02:00:00Z', template),
    refusalOf('batch', 'nightly-2096-02-29T02:00:00Z', template),
  ]);
  expect(refusals).toEqual(Array(6).fill('not_in_store'));
  await other.schedule.getHandle('nightly').trigger();
  const { workflowId } = await eventually(
    async () => (await other.schedule.getHandle('nightly').describe()).info.recentActions[0].action.workflow,
  );
  await expect(other.workflow.getHandle(workflowId).result()).rejects.toThrow();
  expect(user.api.requests).toHaveLength(1);

  open.open();
  expect((await batch.result()).counts).toEqual({ completed: 2 });
  await eventually(async () =>
    expect((await other.schedule.getHandle('nightly').describe()).info.runningActions).toEqual([]),
  );
  await longhaul.schedules.trigger('nightly');
  await eventually(() => expect(nightly.requests()).toHaveLength(1));
  expect(await refusalOf('batch', 'nightly-2030-01-01T00:00:00Z', template)).toBe('not_in_store');
});
