import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { json, urlToRead, verdictsFor } from './support/checks.js';
import { eventually, terminal } from './support/cli.js';
import { deepScript, kindOf, searchResultsIn } from './support/deep.js';
import { GOLDEN_TOOLS } from './support/golden.js';
import { library, temporal } from './support/library.js';
import { answer, call, costing, gate, pause, tempFolder, uniqueId } from './support/world.js';

const SHARED = { url: 'https://example.com/shared', title: 'Shared', quote: 'Everyone found these words.' };
const pageOn = (question) => ({
  url: `https://example.com/${question}`,
  title: question,
  quote: `The page on ${question} says so.`,
});
const finding = (question, more = costing(0.1)) => ({
  content: [
    blocks.search(question),
    blocks.text(`My paraphrase of ${question}.`, [pageOn(question), SHARED]),
  ],
  ...more,
});

let instead;
beforeEach(() => void (instead = {}));
const script = deepScript({
  questions: ['A', 'B', 'C'],
  instead: () => instead,
  otherwise(request, question) {
    const url = urlToRead(request);
    if (!url) return finding(question);
    return {
      content: [blocks.fetch(url, { text: `${SHARED.quote} It is finding 2.` }), blocks.text('done')],
    };
  },
});
const { longhaul, api } = await library({ simulator: { script }, tools: GOLDEN_TOOLS });

async function sentBy(act, simulator = api) {
  const before = simulator.requests.length;
  const value = await act();
  const requests = simulator.requests.slice(before);
  expect(requests.flatMap(({ invalid }) => invalid ?? [])).toEqual([]);
  return { value, requests, kinds: requests.map(kindOf).sort() };
}
const jobOf = (more) => ({ prompt: uniqueId('Survey'), deep: true, ...more });
const statusesOf = ({ branches }) => branches.map(({ question, status }) => `${question} ${status}`);

describe('a deep run', () => {
  it("gives its writer each quote's statement, and no branch a URL that the research never saw", async () => {
    const question = `Read ${SHARED.url} and https://invented.example/report`;
    instead.plan = () => json({ questions: ['A'] });
    instead.gaps = () => json({ questions: [question] });
    const { kinds, requests } = await sentBy(() => longhaul.run(jobOf({ deep: { rounds: 1 } })));
    expect(kinds).toEqual(['A', `Read ${SHARED.url} and`, 'gaps', 'plan', 'write']);
    expect(requests.at(-1).prompt).toContain(`${pageOn('A').quote}\nStatement: My paraphrase of A.`);
  });

  it("plans, researches, fills gaps and writes one report that cites the pages' own words", async () => {
    let looks = 0;
    instead.gaps = () => json({ questions: ['A', `Gap${++looks}`] });
    const attachments = [join(tempFolder(), 'brief.txt')];
    writeFileSync(attachments[0], 'The brief.');
    const {
      value: result,
      kinds,
      requests,
    } = await sentBy(() => longhaul.run(jobOf({ attachments, domains: ['example.com'] })));
    expect(kinds).toEqual(['A', 'B', 'C', 'Gap1', 'Gap2', 'gaps', 'gaps', 'plan', 'write']);
    expect(result).toMatchObject({
      status: 'completed',
      warnings: [],
      usage: api.bill((sent) => requests.includes(sent)),
    });
    expect(result.branches).toEqual(
      ['A', 'B', 'C', 'Gap1', 'Gap2'].map((question) => ({
        id: expect.stringContaining(result.id),
        question,
        status: 'completed',
        costUsd: 0.1,
      })),
    );

    const branch = requests.find((sent) => kindOf(sent) === 'B').body;
    expect(branch.messages[0].content[0].title).toBe('brief.txt');
    expect(branch.tools).toMatchObject([
      { allowed_domains: ['example.com'] },
      { name: 'web_fetch' },
      { name: 'echo' },
      { name: 'send' },
    ]);
    const writer = requests.at(-1);
    expect(writer.body.tools).toBeUndefined();
    expect(searchResultsIn(writer).filter(({ source }) => source === SHARED.url)).toMatchObject([
      { content: [{ text: SHARED.quote }] },
    ]);
    expect(result.claims.flatMap(({ evidence }) => evidence)).toEqual([
      pageOn('A'),
      SHARED,
      ...['B', 'C', 'Gap1', 'Gap2'].map(pageOn),
    ]);
  });

  it('can be checked against the pages, asked about, and given an output schema', async () => {
    instead.plan = () => json({ questions: ['A'] });
    instead.verdicts = (request) =>
      verdictsFor(request, { 'Finding 2.': ['supported', SHARED.quote], 'Finding 1.': ['unsupported'] });
    instead.ok = () => json({ ok: true });
    const outputSchema = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };
    const result = await longhaul.run(jobOf({ check: true, outputSchema }));
    expect([result.output, result.claims.map(({ verdict }) => verdict)]).toEqual([
      { ok: true },
      ['unsupported', 'supported'],
    ]);

    const { value: followUp, requests } = await sentBy(async () =>
      (await longhaul.ask(result.id, 'Which page?')).result(),
    );
    expect(followUp).toMatchObject({
      parent: result.id,
      claims: [{ evidence: [pageOn('A')] }, { evidence: [SHARED] }],
    });
    expect(requests.map(({ body }) => [body.tools, body.messages.length])).toEqual([[undefined, 3]]);
  });

  it('gives a runaway branch only its share, and still ends in a report within the limit', async () => {
    instead.B = ({ body }) =>
      body.tool_choice?.type === 'none' ? finding('B', costing(0.05)) : pause(costing(0.1));
    const { value: result, requests } = await sentBy(() =>
      longhaul.run(jobOf({ limits: { maxCostUsd: 3 } })),
    );
    expect(requests.find((sent) => kindOf(sent) === 'gaps').prompt).toContain('<ran_out_of_money>\nB\n');
    expect([result.status, statusesOf(result)]).toEqual([
      'completed',
      ['A completed', 'B aborted', 'C completed'],
    ]);
    expect(result.branches[1].costUsd).toBeLessThanOrEqual(0.8);
    expect(result.warnings).toEqual([expect.stringContaining('"B" used up its share')]);
    expect(result.sources.map(({ url }) => url)).toContain(pageOn('B').url);
  });

  it('gives later branches what earlier ones left', async () => {
    instead.plan = () => json({ questions: ['A', 'B', 'C', 'D', 'E'] });
    for (const question of 'ABCD') instead[question] = () => finding(question, costing(0.01));
    instead.E = ({ turn }) => (turn < 6 ? pause(costing(0.1)) : finding('E'));
    const result = await longhaul.run(jobOf({ limits: { maxCostUsd: 4 }, maxTokens: 8000 }));
    expect(result.branches[4]).toMatchObject({ status: 'completed', costUsd: 0.7 });
  });

  it('writes its report although the branches have passed the limit, and names what was left undone', async () => {
    instead.plan = () => json({ questions: ['A', 'B', 'C', 'D', 'E'] });
    for (const question of 'ABCD') instead[question] = () => finding(question, costing(1));
    const handle = await longhaul.start(jobOf({ limits: { maxCostUsd: 1 } }));
    expect(await handle.result()).toMatchObject({
      status: 'aborted',
      reason: 'max_cost',
      partial: expect.stringMatching(/^Finding 1[^]*## Not covered\n\n- E /),
    });
    const maxCostUsd = Number((await handle.details()).nextCommand.split(' ').at(-1));
    const { value, kinds } = await sentBy(() =>
      handle.resume({ limits: { maxCostUsd } }).then(handle.result),
    );
    expect([value.status, kinds]).toEqual(['completed', ['E', 'write']]);
  });

  it('fails with a branch, names a refused one, and on resume buys only the missing branch and the writing', async () => {
    instead.A = () => answer('', { stop: 'refusal' });
    instead.B = ({ turn }) => (turn === 0 ? pause() : { error: 402 });
    const handle = await longhaul.start(jobOf());
    const failed = await handle.result();
    expect(failed).toMatchObject({
      status: 'failed',
      reason: 'billing',
      error: expect.stringMatching(/^Branch 2 \("B"\) failed: /),
      partial: expect.stringMatching(/Finding 1[^]*- A .*refused.*\n- B .*failed/),
    });
    expect(failed.answer).toBeUndefined();
    const asked = await (await longhaul.ask(failed.id, 'So what?')).result();
    const askedAgain = await (await longhaul.ask(asked.id, 'And then?')).result();
    expect(askedAgain.warnings).toContainEqual(expect.stringMatching(/does not cover: A .*, B /));
    instead = {};
    const { value, kinds } = await sentBy(() => handle.resume().then(handle.result));
    expect([value.status, kinds, statusesOf(value)]).toEqual([
      'completed',
      ['B', 'write'],
      ['A refused', 'B completed', 'C completed'],
    ]);
    expect(value.answer).toMatch(/## Not covered\n\n- A [^\n]*$/);
  });

  it('says that it was its writer that failed, and what each step cost', async () => {
    instead.write = () => ({ error: 402 });
    const handle = await longhaul.start(jobOf({ deep: { rounds: 0 } }));
    expect((await handle.result()).error).toMatch(/^The writer of the report failed: 402/);
    const { sideRuns, costUsd } = await handle.details();
    expect(sideRuns.at(-1)).toMatchObject({ label: 'Write the report', status: 'failed' });
    expect(sideRuns.reduce((sum, side) => sum + side.costUsd, 0)).toBeCloseTo(costUsd, 6);
  });

  it('names the planned questions that it had no branch for', async () => {
    const result = await longhaul.run(jobOf({ deep: { branches: 2 } }));
    expect(result.answer).toMatch(/## Not covered\n\n- C \(no branch or money/);
  });

  it('says so when nothing was found, and lists no source', async () => {
    for (const question of 'ABC') instead[question] = () => answer('I found nothing.');
    instead.write = () => answer('Nothing is known.');
    expect(await longhaul.run(jobOf())).toMatchObject({
      sources: [],
      answer: expect.stringContaining('found no source to cite'),
      warnings: [expect.stringContaining('cited no source')],
    });
  });

  it('does not call a cell "not found" when its branches could not look', async () => {
    for (const question of 'ABC')
      instead[question] = () => ({
        content: [blocks.search('q', { error: 'unavailable' }), blocks.text('Nothing.')],
      });
    instead.write = () => answer('Nothing is known.');
    instead.cells = () => json({ cells: [{ column: 'layoffs', value: null, claims: [] }] });
    const { cells } = await longhaul.run(jobOf({ columns: { layoffs: 'How many?' } }));
    expect(cells.layoffs).toMatchObject({ value: null, doubt: 'could_not_look' });
  });

  it('is refused before spending when no plan fits its limit, and is refused with its plan', async () => {
    const { kinds } = await sentBy(() =>
      expect(longhaul.run(jobOf({ limits: { maxCostUsd: 0.05 } }))).rejects.toThrow(
        'too small for deep research',
      ),
    );
    instead.plan = () => answer('', { stop: 'refusal' });
    expect([kinds, (await longhaul.run(jobOf())).status]).toEqual([[], 'refused']);
  });

  it('stops with its plan for review, plans again for a reason, and keeps who decided', async () => {
    instead.plan = ({ prompt }) => prompt.includes('Only Europe') && json({ questions: ['Europe'] });
    const handle = await longhaul.start(jobOf({ deep: { reviewPlan: true } }));
    expect(await handle.result()).toMatchObject({
      status: 'needs_approval',
      branches: [],
      pending: [{ name: 'plan', input: { questions: ['A', 'B', 'C'] } }],
    });
    await handle.deny({ reason: 'Only Europe', by: 'ops' });
    expect((await handle.result()).pending[0].input.questions).toEqual(['Europe']);
    await handle.approve();
    expect(statusesOf(await handle.result())).toEqual(['Europe completed']);
    expect((await handle.details()).decisions).toEqual([
      { approved: false, reason: 'Only Europe', by: 'ops' },
      { approved: true, reason: null, by: null },
    ]);
  });

  it("waits for the approval of a branch's tool call", async () => {
    instead.B = ({ turn }) => turn === 0 && call('send', { to: 'ops' });
    const handle = await longhaul.start(jobOf());
    expect(await handle.result()).toMatchObject({
      status: 'needs_approval',
      pending: [{ name: 'send', input: { to: 'ops' } }],
    });
    const { value, kinds } = await sentBy(() => handle.approve().then(handle.result));
    expect([value.status, kinds]).toEqual(['completed', ['B', 'gaps', 'write']]);
  });

  it.each([
    ['cancelled', {}],
    ['aborted', { limits: { wallBudget: '15s' } }],
  ])(
    'that is %s takes its branches with it, keeps what they found, and goes on by resume',
    async (status, more) => {
      const held = gate();
      instead.B = () => finding('B', { midStream: held.midStream });
      const handle = await longhaul.start(jobOf(more));
      const { branches } = await eventually(async () => {
        const details = await handle.details();
        expect([statusesOf(details), details.costUsd > 0.2]).toEqual([
          ['A completed', 'B running', 'C completed'],
          true,
        ]);
        return details;
      });
      await held.reached;
      expect((await handle.details()).totals.lost.attempts).toBe(0);
      const stopped = await (status === 'cancelled' ? handle.cancel() : handle.result());
      held.open();
      expect(stopped).toMatchObject({
        status,
        partial: expect.stringContaining('## A\n\nMy paraphrase of A.'),
      });
      expect((await temporal.workflow.getHandle(branches[1].id).describe()).status.name).not.toBe('RUNNING');
      instead = {};
      const { value, kinds } = await sentBy(() =>
        handle.resume({ limits: { wallBudget: '1h' } }).then(handle.result),
      );
      expect([value.status, kinds]).toEqual(['completed', ['B', 'gaps', 'write']]);
    },
  );

  it('that is killed buys no branch twice, and shows its plan as a tree', async () => {
    const { cli, start, api: simulator } = await terminal({}, { script });
    const held = gate();
    instead.B = () => finding('B', { midStream: held.midStream });
    const first = start(['run', 'Survey', '--deep']);
    await Promise.all([held.reached, first.says('├─ A: completed'), first.says('├─ C: completed')]);
    await first.kill();
    instead = {};
    const { value, kinds } = await sentBy(() => cli(['run', 'Survey', '--deep']), simulator);
    expect([value.code, kinds, value.stdout]).toEqual([
      0,
      ['B', 'gaps', 'write'],
      expect.stringContaining('## Sources'),
    ]);
    expect((await cli(['ls', '--json'])).json()).toHaveLength(1);
  });

  it('is a job of a batch like any other, within its budget and with economy', async () => {
    const handle = await longhaul.batch([jobOf(), jobOf(), jobOf()], {
      budgetUsd: 0.5,
      limits: { maxCostUsd: 0.5 },
      economy: true,
    });
    const { counts, costUsd, jobs } = await handle.result();
    expect([counts, costUsd < 0.5]).toEqual([{ completed: 2, aborted: 1 }, true]);
    expect(jobs[0].costUsd).toBe((await (await longhaul.getRun(jobs[0].id)).result()).costUsd);
  });

  it("runs from a workflow's own input", async () => {
    const { id } = await longhaul.run(jobOf({ deep: false }));
    const { taskQueue } = await temporal.workflow.getHandle(id).describe();
    const workflowId = uniqueId('inline');
    await temporal.workflow.execute('research', {
      workflowId,
      taskQueue,
      args: [{ origin: { job: jobOf() } }],
    });
    expect(statusesOf(await (await longhaul.getRun(workflowId)).result())).toEqual([
      'A completed',
      'B completed',
      'C completed',
    ]);
  });
});
