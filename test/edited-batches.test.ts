import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { jobMaker, requestCounts, statuses, webhook } from './support/batches.js';
import { terminal } from './support/cli.js';
import { library } from './support/library.js';
import { age, answer, costing, filesUnder, gate, pause, tempFolder, uniqueId } from './support/world.js';

const { longhaul, play, notices, store } = await library();
const { jobOf, many } = jobMaker(play);
const runBatch = async (jobs, options) => (await longhaul.batch(jobs, options)).result();
const newFile = () => join(tempFolder(), 'jobs.csv');
const paid = [answer('Hi.', costing(0.1))];

describe('an edited file', () => {
  it('buys three new rows and a corrected one of 40, as its dry run said it would', async () => {
    const { cli, play, file, api, cwd } = await terminal();
    const { prompt } = play((request) => answer(`About ${request.prompt.split(' ').at(-1)}.`, costing(0.1)));
    const names = Array.from({ length: 40 }, (_, index) => `firm${index}`);
    const command = (rows, ...flags) =>
      cli([
        'batch',
        file('firms.csv', ['name', ...rows].join('\n')),
        '--template',
        `${prompt} {{name}}`,
        ...flags,
      ]);
    const first = (await command(names, '--json')).json();

    const edited = ['new1', ...names.with(7, 'corrected').toReversed(), 'new2', 'new3'];
    const dry = await command(edited, '--dry-run');
    expect(dry.stdout).toMatch(
      /39 would be reused, and 4 bought[^]*\] new1\n[^]*about \$0\.40[^]*add up to \$20\.00/,
    );
    const { code, stderr, json } = await command(edited, '--json', '--budget', '20', '--out', 'out');
    expect([code, api.requests.length, json().costUsd]).toEqual([0, 44, 0.4]);
    expect(stderr).toContain(`Reusing 39 finished jobs of ${first.id}`);
    expect(json().jobs.map(({ reused }) => reused ?? false)).toEqual(
      edited.map((name) => name.startsWith('firm')),
    );
    const lines = readFileSync(join(cwd, 'out/results.jsonl'), 'utf8').trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).answer)).toEqual(edited.map((name) => `About ${name}.`));
    expect((await cli(['show', first.id, '--json'])).json()).toMatchObject({ costUsd: 4, jobs: first.jobs });
  });

  it('says without a budget what the jobs with work left can spend, and leaves out the reused ones', async () => {
    const options = { file: newFile(), limits: { maxCostUsd: 2 } };
    const jobs = many(4, paid);
    const ceilingOf = async (some, more) => {
      await runBatch(some, { ...options, ...more });
      return /no --budget.* add up to (\S+)\.$/.exec(notices.at(-1))?.[1];
    };
    expect(await ceilingOf(jobs.slice(0, 3), { first: 1 })).toBe('$2.00');
    expect(await ceilingOf(jobs.slice(0, 3))).toBe('$4.00');
    expect(await ceilingOf(jobs)).toBe('$2.00');
    expect(await ceilingOf([...jobs, jobOf(paid)], { budgetUsd: 5 })).toBeUndefined();
  });

  it('is not bought a second time by `resume --all`, when it was edited after a kill', async () => {
    const { cli, start, play, file } = await terminal();
    const held = gate();
    const job = jobMaker(play).jobOf([answer('x', { midStream: held.midStream }), answer()]);
    const first = start(['batch', file('jobs.json', [job])]);
    await held.reached;
    await first.kill();
    await cli(['batch', file('jobs.json', [job, jobMaker(play).jobOf(paid)])]);
    const { stderr } = await cli(['resume', '--all']);
    expect((await cli(/longhaul (cancel \S+)/.exec(stderr)[1].split(' '))).code).toBe(0);
    expect([requestCounts([job]), (await cli(['ls', '--json', '--status', 'interrupted'])).json()]).toEqual([
      [2],
      [],
    ]);
  });

  it('reuses refusals, buys unfinished jobs anew, keeps equal rows apart, and follows a chain of edits', async () => {
    const file = newFile();
    const [twin, refused, failing] = [
      jobOf(paid),
      jobOf([answer('', { stop: 'refusal' })]),
      jobOf([{ error: 400 }, ...paid]),
    ];
    const first = await runBatch([twin, twin, refused, failing], { file });
    const second = await runBatch([failing, refused, twin, twin, twin], { file });
    expect(notices.at(-1)).toContain('Buying 2 jobs: 1 with no earlier answer, 1 left unfinished earlier');
    expect(new Set(second.jobs.map(({ id }) => id)).size).toBe(5);
    expect(requestCounts([twin, refused, failing])).toEqual([3, 1, 2]);
    expect(await (await longhaul.getBatch(first.id)).result()).toEqual(first);

    const third = await runBatch([twin, failing], { file });
    expect([third.costUsd, statuses(third), requestCounts([twin, failing])]).toEqual([
      0,
      ['completed', 'completed'],
      [3, 2],
    ]);
  });

  it('buys everything with `again`, at another path, or after 12 hours unless `reuse` names the batch', async () => {
    const [file, job] = [newFile(), jobOf(paid)];
    const edit = (options) => runBatch([job, jobOf(paid)], options);
    await edit({ file });
    const anew = await edit({ file, again: true });
    await edit({ file: newFile() });
    age(store, 12.1);
    await edit({ file });
    expect(requestCounts([job])).toEqual([4]);
    expect((await edit({ reuse: anew.id })).jobs[0]).toMatchObject({ id: anew.jobs[0].id, reused: true });
    await expect(edit({ reuse: 'nothing' })).rejects.toThrow('There is no batch nothing to reuse');
    await expect(edit({ reuse: anew.id, again: true })).rejects.toThrow('cannot go with --reuse');
  });

  it('does not keep an answer young by a chain of edits, unless `reuse` asked for an old one', async () => {
    const [file, job] = [newFile(), jobOf(paid)];
    const edit = (options) => runBatch([job, jobOf(paid)], { file, ...options });
    const first = await edit();
    age(store, 8);
    expect((await edit()).jobs[0].reused).toBe(true);
    age(store, 8);
    expect((await edit()).jobs[0].reused).toBeUndefined();

    const other = newFile();
    await edit({ file: other, reuse: first.id });
    expect((await edit({ file: other })).jobs[0].id).toBe(first.jobs[0].id);
  });

  it('with `first` estimates the rest from first rows that it reuses', async () => {
    const [file, job] = [newFile(), jobOf(paid)];
    await runBatch([job], { file });
    expect((await runBatch([job, ...many(2, paid)], { file, first: 1 })).estimatedTotalUsd).toBe(0.2);
  });
});

describe('a batch', () => {
  it('with `first` runs that many and estimates the rest, and the same command without it carries on', async () => {
    const jobs = many(5, paid);
    const trial = await runBatch(jobs, { first: 2 });
    expect(trial).toMatchObject({
      counts: { completed: 2, not_started: 3 },
      estimatedTotalUsd: 0.5,
      warnings: [expect.stringContaining('about $0.50')],
    });
    expect(await runBatch(jobs, { first: 2 })).toEqual(trial);
    expect(await runBatch(jobs)).toMatchObject({ id: trial.id, counts: { completed: 5 }, warnings: [] });
    expect(requestCounts(jobs)).toEqual([1, 1, 1, 1, 1]);
  });

  it('stores a shared attachment once, and sends it whole with every job', async () => {
    const sizeOfStore = () => filesUnder(store).reduce((sum, path) => sum + statSync(path).size, 0);
    const attachments = [join(tempFolder(), 'shared.pdf')];
    const content = Buffer.concat([Buffer.from('%PDF-1.4\n'), Buffer.alloc(1_000_000, 'page é')]);
    writeFileSync(attachments[0], content);
    const [jobs, before] = [many(30, paid, { attachments }), sizeOfStore()];
    expect((await runBatch(jobs)).counts).toEqual({ completed: 30 });
    expect(sizeOfStore() - before).toBeLessThan(1_250_000);
    const sent = jobs.map((job) => job.requests()[0].body.messages[0].content[0].source.data);
    expect(sent.every((data) => data === content.toString('base64'))).toBe(true);
  });

  it("never takes another run for its job, nor gives its job's id away", async () => {
    const id = uniqueId('eu');
    await longhaul.run(jobOf([answer('A')]), { id: `${id}.1` });
    const job = jobOf([answer('B')]);
    await expect(runBatch([job], { id })).rejects.toThrow(`would get the id ${id}.1`);
    const { jobs } = await runBatch([jobOf(paid), job], { first: 1 });
    await expect(longhaul.run(job, { id: jobs[1].id })).rejects.toThrow('belongs to a job of the batch');
    expect(requestCounts([job])).toEqual([0]);
  });

  it.each([
    ['their limits', { limits: { maxContinuations: 0 } }, 'None of its jobs can go further'],
    ['the budget', { budgetUsd: 1 }, 'Its budget is spent'],
  ])(
    'whose jobs are stopped by %s gives the stored result, and calls no webhook again',
    async (_, terms, why) => {
      const { posts, url } = await webhook();
      const jobs = many(2, [pause(costing(1))]);
      const first = await runBatch(jobs, { ...terms, webhook: url });
      expect(await runBatch(jobs, { ...terms, webhook: url })).toEqual(first);
      expect([posts.length, notices.at(-1)]).toEqual([1, expect.stringContaining(why)]);
    },
  );
});
