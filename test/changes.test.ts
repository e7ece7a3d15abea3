import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, it } from 'vitest';
import { webhook } from './support/batches.js';
import { json, shapeOf } from './support/checks.js';
import { library } from './support/library.js';
import { blind, citing, linesIn, textIn } from './support/tables.js';
import { tempFolder, uniqueId } from './support/world.js';

/** What the web says of each company. `fails` and `blind` are what happens to its research instead. */
let web;
let comparisonsFail;
beforeEach(() => void ([web, comparisonsFail] = [{}, false]));

function script(request) {
  const { prompt } = request;
  const fact = web[/News of (\w+)/.exec(prompt)[1]] ?? '10 staff';
  if (shapeOf(request) === 'cells')
    return json({ cells: [{ column: 'staff', value: fact === 'blind' ? null : fact, claims: [1] }] });
  if (shapeOf(request) === 'changed')
    return comparisonsFail
      ? { error: 400, message: 'No' }
      : json({ changed: fact !== 'ten staff', summary: `Now ${fact}, <!channel> see https://example.com` });
  return fact === 'fails'
    ? { error: 400, message: 'No' }
    : fact === 'blind'
      ? blind()
      : citing(`It has ${fact}.`);
}
const { longhaul, api } = await library({ simulator: { script } });

function watching(more = {}) {
  const file = `${uniqueId('watch')}.csv`;
  return async (names, options = {}, own = {}) => {
    const jobs = names.map((name) => ({
      prompt: `News of {{name}} in ${file}`,
      vars: { name },
      ...more,
      ...own,
    }));
    const before = api.requests.length;
    const handle = await longhaul.batch(jobs, { file, ...options });
    const result = await handle.result();
    const sent = api.requests.slice(before);
    return { ...result, handle, sent, changes: result.jobs.map(({ change }) => change) };
  };
}

it('tells changed, unchanged, new and unknown apart, wherever the rows have moved', async () => {
  const night = watching({ columns: { staff: 'How many' } });
  const first = await night(['Same', 'Grown', 'Reworded', 'Broken', 'Blind', 'Gone']);
  expect(first.changes).toEqual(Array(6).fill(undefined));

  web = { Grown: '99 staff', Reworded: 'ten staff', Broken: 'fails', Blind: 'blind' };
  const [out, hook] = [tempFolder(), await webhook()];
  const names = ['Added', 'Blind', 'Broken', 'Reworded', 'Grown', 'Same'];
  const second = await night(names, { since: 'last', out, webhook: hook.url });
  expect(second.changes).toEqual(['new', 'unknown', 'unknown', 'unchanged', 'changed', 'unchanged']);
  expect(second.sent.filter((request) => shapeOf(request) === 'changed')).toHaveLength(2);
  const research = second.sent.filter((request) => !shapeOf(request));
  expect(research.map(({ body }) => body.tools[1].use_cache)).toEqual(Array(6).fill(false));

  expect(linesIn(out)[4].change).toEqual({
    kind: 'changed',
    summary: expect.stringContaining('Now 99'),
    since: first.id,
  });
  expect(textIn(out, 'changes.md')).toMatch(
    /Grown[^]*\| staff \| 10 staff — “It has 10 staff.”.*\| 99 staff[^]*## Could not tell[^]*## Left the file\n\n- 6 · Gone/,
  );
  expect(textIn(out, 'report.html')).toMatch(
    /id="changes"[^]*10 staff[^]*99 staff[^]*Gone[^]*id="attention"/,
  );
  const [{ text, changes }] = hook.posts;
  expect(text).toMatch(
    /1 changed, 2 could not tell, 1 new, 2 unchanged, 1 left the file.*\nChanged:\n• 5 · Grown: Now 99/,
  );
  expect(text).toContain(join(out, 'report.html'));
  expect(text).not.toMatch(/<!|:\/\/|example\.com/);
  expect(changes.changed[0].differences[0].before.text).toBe('10 staff');

  // The job that failed is compared with the answer that it had before that.
  web = { ...web, Broken: '11 staff', Blind: '10 staff' };
  const third = await night(names, { since: 'last', again: true, out });
  expect(third.changes.slice(2)).toEqual(['changed', 'unchanged', 'unchanged', 'unchanged']);
  expect(
    linesIn(out)
      .map(({ change }) => change.since)
      .slice(2, 4),
  ).toEqual([first.id, second.id]);

  for (const options of [{ since: 'last' }, {}])
    expect(await night(names, options)).toMatchObject({ id: third.id, sent: [], changes: third.changes });
  await expect(longhaul.prune({ ids: [first.id] })).rejects.toThrow(
    `${third.id} still needs it as a baseline`,
  );

  const fourth = await night(names, { since: third.id });
  expect(fourth.id).not.toBe(third.id);
  await expect(longhaul.prune({ ids: [first.id, third.id] })).rejects.toThrow('as a baseline');
  await longhaul.prune({ ids: [first.id, second.id] });
  await third.handle.report(out);
  expect(textIn(out, 'changes.md')).toMatch(/Broken[^]*\| staff \| 10 staff/);

  await (await night(['Same'])).handle.report(out);
  expect(existsSync(join(out, 'changes.md'))).toBe(false);
});

it('matches by key, never crosses tags, and buys only a comparison that is missing', async () => {
  const night = watching({ id: 'acme' });
  const first = await night(['Acme']);
  expect((await night(['Acme'], { since: 'last' }, { tag: 'other' })).changes).toEqual(['new']);

  [web, comparisonsFail] = [{ Renamed: '12 staff' }, true];
  const failed = await night(['Renamed'], { since: 'last' });
  expect([failed.counts, failed.changes]).toEqual([{ completed: 1 }, ['unknown']]);
  comparisonsFail = false;
  const again = await night(['Renamed'], { since: 'last' });
  expect([again.id, again.changes, again.sent.map(shapeOf)]).toEqual([failed.id, ['changed'], ['changed']]);
  expect(again.sent[0].prompt).toMatch(
    /<earlier_answer>\nIt has 10 staff[^]*<later_answer>\nIt has 12 staff/,
  );

  await expect(night(['Acme'], { since: 'nothing' })).rejects.toThrow('no batch nothing to compare with');
  await expect(night(['Acme'], { since: first.id, id: first.id })).rejects.toThrow('with itself');
});

it('compares with the last whole batch, not with a trial of the first rows', async () => {
  const night = watching({ columns: { staff: 'How many' } });
  await night(['A', 'B', 'C']);
  await night(['A', 'B', 'C', 'D'], { first: 1 });
  const { changes } = await night(['A', 'B', 'C', 'E'], { since: 'last' });
  expect(changes).toEqual(['unchanged', 'unchanged', 'unchanged', 'new']);
});

it('reuses only what was researched for the same comparison', async () => {
  const night = watching();
  const { id: since } = await night(['A']);
  const reusedIn = async (names) => (await night(names, { since })).jobs.map(({ reused }) => reused);
  expect(await reusedIn(['A', 'B'])).toEqual([undefined, undefined]);
  expect(await reusedIn(['A', 'B', 'C'])).toEqual([true, true, undefined]);
});
