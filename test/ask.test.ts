import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { openStore } from '../src/store/store.js';
import { blocks } from '../src/testing/index.js';
import { jobMaker, webhook } from './support/batches.js';
import { eventually, terminal } from './support/cli.js';
import { kindOf, reportFrom, searchResultsIn } from './support/deep.js';
import { GOLDEN_TOOLS } from './support/golden.js';
import { library } from './support/library.js';
import { answer, call, costing, gate, pause, tempFolder, textUnder, uniqueId } from './support/world.js';

const { longhaul, run, start, store, play } = await library({ tools: GOLDEN_TOOLS });
const ask = async (...args) => (await longhaul.ask(...args)).result();
const RULING = { url: 'https://example.com/ruling', title: 'Ruling', quote: 'The court in Graz ruled.' };

describe('a question about a run', () => {
  it('continues its conversation from the cache, cites its pages, and leaves it as it was', async () => {
    const first = {
      content: [
        blocks.thinking('hm'),
        blocks.fetch(RULING.url, { title: 'Ruling', text: RULING.quote }),
        blocks.text('A court ruled.'),
      ],
    };
    const cited = {
      content: [
        blocks.thinking('so'),
        blocks.text('In Graz.', [{ document: 0, title: 'Ruling', quote: RULING.quote }]),
      ],
    };
    const { result, requests } = await run([call('echo'), first, cited], {
      system: 'Be exact. '.repeat(800),
    });
    const before = textUnder(join(store, 'runs', result.id));

    const followUp = await ask(result.id, 'Which court?');
    const [, earlier, asked] = requests();
    expect(followUp).toMatchObject({
      parent: result.id,
      answer: 'In Graz.',
      segments: 1,
      usage: asked.usage,
      claims: [{ evidence: [RULING] }],
    });
    expect(asked.usage.cacheReadTokens).toBeGreaterThan(0);
    expect([asked.body.system, asked.body.tools]).toEqual([earlier.body.system, earlier.body.tools]);
    expect(asked.body.messages.at(-1).content[0].text).toMatch(
      new RegExp(`^Which court\\?[^]*${new Date().toLocaleDateString('sv-SE')}`),
    );

    const [chained, sibling] = [await ask(followUp.id, 'When?'), await ask(result.id, 'Why?')];
    expect([chained.claims[0].evidence, sibling.parent]).toEqual([[RULING], result.id]);
    expect(requests().map(({ body, invalid }) => invalid ?? body.messages.length)).toEqual([1, 3, 5, 7, 5]);
    expect([await ask(result.id, 'Which court?'), requests().length]).toEqual([followUp, 5]);
    expect(textUnder(join(store, 'runs', result.id))).toBe(before);
    expect(textUnder(join(store, 'runs', followUp.id))).not.toContain('A court ruled.');
    await expect(longhaul.prune({ ids: [result.id] })).rejects.toThrow('still need it');
  });

  it.each([
    ['a pause', [pause()], {}],
    ['a call', [call('echo')], {}],
    ['a cut', [answer('Half ', { cut: true })], {}],
    ['a write-up', [pause(), answer('So far, little.')], { wrapUp: true }],
  ])('redirects one that a limit stopped at %s, and is not moved by resuming that', async (_, steps, job) => {
    const { result, handle, requests } = await run([...steps, answer('On Y.')], {
      ...job,
      limits: { maxContinuations: 0 },
    });
    const redirected = await ask(result.id, 'Leave X; concentrate on Y');
    const { invalid, body } = requests().at(-1);
    expect([redirected.answer, invalid, JSON.stringify(body).includes('So far, little.')]).toEqual([
      'On Y.',
      undefined,
      job.wrapUp ?? false,
    ]);
    await handle.resume({ limits: { maxContinuations: 5 } });
    await handle.result();
    await ask(redirected.id, 'And Z?');
    expect(requests().at(-1).body.messages.slice(0, -2)).toEqual(body.messages);
  });

  it('is refused for a live or a refused run, and redirects a cancelled one', async () => {
    const held = gate();
    const { handle, requests } = await start([
      pause(),
      answer('x', { midStream: held.midStream }),
      answer('On Y.'),
    ]);
    await held.reached;
    await expect(ask(handle.id, 'Well?')).rejects.toThrow('is still running');
    await handle.cancel();
    held.open();
    expect([(await ask(handle.id, 'Y instead')).answer, requests().at(-1).turn]).toEqual(['On Y.', 1]);
    const refused = await run([answer('', { stop: 'refusal' })]);
    await expect(ask(refused.result.id, 'Please?')).rejects.toThrow('never asked again');
  });

  it('works on what 0.1.0 stored, from the command line', async () => {
    const user = await terminal({}, { script: () => answer('Since March.', costing(0.1)) });
    cpSync('test/golden/0.1.0/store', user.store, { recursive: true });
    const asked = await user.cli([
      'ask',
      'completed-output',
      'Since when?',
      '--here',
      '--json',
      '--tools',
      user.file(
        'tools.mjs',
        `export default ['echo', 'send'].map((name) => ({ name, input_schema: { type: 'object' }, run: () => '' }));`,
      ),
    ]);
    expect(asked.json()).toMatchObject({ parent: 'completed-output', answer: 'Since March.', costUsd: 0.1 });
    expect(await user.cli(['ask', 'refused', 'Please?', '--here'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('was refused'),
    });
  });
});

const script = (request) => {
  if (['write', 'part'].includes(kindOf(request))) return reportFrom(request);
  const [name, size = 0] = request.prompt.split(' ');
  if (name === 'Broken') return { error: 400 };
  const source = { url: `https://example.com/${name}`, title: name, quote: `${name} laid off staff.` };
  return {
    content: [blocks.text(`${name} had layoffs${'!'.repeat(size)}.`, [source]), blocks.text(' None since.')],
  };
};
const night = await library({ simulator: { script } });

describe('a question about a batch', () => {
  async function askAbout(prompts) {
    const { id } = await (
      await night.longhaul.batch(prompts.map((prompt) => ({ id: prompt.split(' ')[0], prompt })))
    ).result();
    const before = night.api.requests.length;
    const result = await (await night.longhaul.ask(id, 'Which had layoffs?')).result();
    return { id, result, requests: night.api.requests.slice(before) };
  }

  it('is answered from its claims with no tools, cites the pages, and names the jobs without an answer', async () => {
    const { id, result, requests } = await askAbout(['Acme', 'Broken', 'Bolt']);
    expect(
      requests.map(({ body, prompt }) => [body.tools, prompt.includes('Bolt had layoffs. None since.')]),
    ).toEqual([[undefined, true]]);
    expect(result).toMatchObject({
      status: 'completed',
      parent: id,
      answer: expect.stringMatching(/Not covered\n\n- Broken.*failed/),
      warnings: [expect.stringContaining('Broken')],
    });
    expect(result.claims.map(({ evidence }) => evidence[0].quote)).toEqual([
      'Acme laid off staff.',
      'Bolt laid off staff.',
    ]);
  });

  it('covers a completed job on which a later task has begun', async () => {
    const { id, jobs } = await (await night.longhaul.batch([{ id: 'Dyna', prompt: 'Dyna' }])).result();
    const log = await (await openStore(night.store)).run(jobs[0].id).sync();
    await log.append(({ execution }) => ({ ...execution, token: 'check', tasks: [{ task: 'check' }] }));
    const result = await (await night.longhaul.ask(id, 'Which had layoffs?')).result();
    expect([result.warnings, result.sources.map(({ title }) => title)]).toEqual([[], ['Dyna']]);
  });

  it('is worked in parts when the evidence does not fit one request, and drops none', async () => {
    const names = ['Acme', 'Bolt', 'Core'];
    const { result, requests } = await askAbout(names.map((name) => `${name} 150000`));
    expect(requests.map(kindOf)).toEqual(['part', 'part', 'write']);
    expect(searchResultsIn(requests[2]).map(({ title }) => title)).toEqual(names);
    expect(result.sources.map(({ title }) => title)).toEqual(names);
  });
});

describe("a run's endings", () => {
  it('each go to its webhook and its folder, and a webhook that refuses is a warning', async () => {
    const { cli, play, file, cwd } = await terminal();
    const [{ posts, url }, id] = [await webhook(200, 404), uniqueId('hooked')];
    const tools = file(
      'tools.mjs',
      `export default [{ name: 'send', input_schema: { type: 'object' }, run: () => 'sent', durability: { approval: true } }];`,
    );
    const { prompt, requests } = play([call('send'), answer()]);
    const command = ['run', prompt, '--id', id, '--tools', tools, '--webhook', url, '--out', 'out'];
    expect([(await cli([...command, '--dry-run'])).stdout, requests()]).toEqual([
      expect.stringContaining('It would start a new run'),
      [],
    ]);
    await cli(command);
    const { stderr } = await cli(['approve', id, '--by', 'ops']);
    expect(posts).toMatchObject([
      { id, status: 'needs_approval' },
      { id, status: 'completed' },
    ]);
    expect(stderr).toContain('warning: The webhook answered 404.');
    expect(readFileSync(join(cwd, 'out', `${id}.md`), 'utf8')).toContain('The answer.');
    expect((await cli(['show', id, '--json'])).json().decisions).toMatchObject([
      { approved: true, by: 'ops' },
    ]);
    expect((await cli([...command, '--dry-run', '--json'])).json()).toMatchObject({
      carriesOn: id,
      buys: false,
    });
  });

  it("reach its batch's folder when it was resumed by its own id, with nobody following", async () => {
    const out = tempFolder();
    const job = jobMaker(play).jobOf([pause(), answer('At last.')], { limits: { maxContinuations: 0 } });
    const { jobs } = await (await longhaul.batch([job], { out })).result();
    await (await longhaul.getRun(jobs[0].id)).resume({ limits: { maxContinuations: 1 } });
    await eventually(() => expect(readFileSync(join(out, '1.md'), 'utf8')).toContain('At last.'));
  });

  it('can be followed from another terminal', async () => {
    const { start: spawn, play } = await terminal();
    const [held, id] = [gate(), uniqueId('watched')];
    const running = spawn([
      'run',
      play([pause(), answer('Done.', { midStream: held.midStream })]).prompt,
      '--id',
      id,
    ]);
    await held.reached;
    const watching = spawn(['show', id, '--follow']);
    await watching.says('segment 1: pause_turn');
    held.open();
    expect(await watching.done).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Done.'),
      stderr: expect.stringContaining('segment 2: end_turn'),
    });
    await running.done;
  });
});
