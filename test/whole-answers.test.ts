import { describe, expect, it } from 'vitest';
import { withFlags } from '../src/cli/starting.js';
import { blocks } from '../src/testing/index.js';
import { json } from './support/checks.js';
import { kindOf, reportFrom } from './support/deep.js';
import { library } from './support/library.js';
import { textIn } from './support/tables.js';
import { answer, tempFolder, uniqueId } from './support/world.js';

const { search, text } = blocks;
const { run } = await library();
const prose = (stem, words) =>
  Array.from({ length: words / 10 }, (_, n) => `The ${stem}${n} of ${stem}s is as big as it was.`).join(' ');
const page = (name) => ({ url: `https://example.com/${name}`, title: name, quote: `All about ${name}.` });
const lastNote = (body) => body.messages.at(-1).content.at(-1).text;
const cited = (words, ...names) => ({ content: [search('q'), text(prose('cell', words), names.map(page))] });

function deepScript(request) {
  const kind = kindOf(request);
  if (kind === 'plan' || kind === 'gaps') return json({ questions: kind === 'plan' ? ['A'] : [] });
  return kind === 'write' ? reportFrom(request) : cited(10, 'a');
}
const deep = await library({ simulator: { script: deepScript } });

describe('an answer in parts', () => {
  const [first, second] = [prose('cathode', 900), prose('recycler', 300)];
  const redrafted = {
    content: [search('a'), text(first, [page('a')]), search('b'), text(`# Title\n\n${second}`)],
  };

  it('is joined by code, with the claims of each', async () => {
    const parts = [text(first, [page('a')]), search('b'), text(second, [page('b')])];
    const out = tempFolder();
    const content = [text('Let me search for that.'), search('a'), ...parts];
    const { result } = await run([{ content }], {}, { out });
    for (const shown of [result.markdown, textIn(out, `${result.id}.md`)])
      expect([first, second, 'Let me search'].map((part) => shown.includes(part))).toEqual([
        true,
        true,
        false,
      ]);
    expect(result).toMatchObject({ answer: `${first}\n\n${second}`, warnings: [], segments: 1 });
    expect(result.claims.map((claim) => claim.text)).toEqual([first, second]);
  });

  it('is asked for once where one may be a draft, also in an economy run', async () => {
    const final = prose('battery', 1100);
    const { result, bodies } = await run([redrafted, answer(final)], {}, { economy: true });
    expect(result).toMatchObject({ status: 'completed', answer: final, segments: 2 });
    expect(lastNote(bodies[1])).toContain('Write your whole answer');
  });

  it('keeps them all, and warns, if a limit forbids asking', async () => {
    const { result } = await run([redrafted], { limits: { maxContinuations: 0 } });
    expect(result).toMatchObject({
      answer: `${first}\n\n# Title\n\n${second}`,
      notes: [{ kind: 'answer_joined' }],
    });
  });
});

describe('expect', () => {
  it('asks once, then truncates, and asks again on resume', async () => {
    const script = [cited(50, 'a'), cited(100, 'a'), cited(100, 'a', 'b')];
    const { result, bodies, handle } = await run(script, { expect: { minWords: 100, minSources: 2 } });
    expect(lastNote(bodies[1])).toMatch(/50 words, and needs at least 100.*1 different sources/);
    expect(result).toMatchObject({
      status: 'truncated',
      reason: 'expectation',
      partial: prose('cell', 100),
      warnings: ['The answer has 1 cited source of the 2 expected.'],
    });
    expect((await handle.details()).nextCommand).toBe(`longhaul resume ${handle.id}`);
    await handle.resume();
    expect(await handle.result()).toMatchObject({ answer: prose('cell', 100), warnings: [], segments: 3 });
  });

  it("holds a deep run's report to it, and not its branches", async () => {
    const { longhaul, api } = deep;
    const result = await longhaul.run({ prompt: uniqueId('Survey'), deep: true, expect: { minWords: 50 } });
    expect(result).toMatchObject({
      status: 'truncated',
      reason: 'expectation',
      notes: [{ kind: 'expectation_unmet' }],
    });
    expect(api.requests.map(kindOf)).toEqual(['plan', 'A', 'gaps', 'write', 'write']);
  });

  it("takes flags on top of a job's own", () => {
    const job = { expect: { minWords: 5, minSources: 1 } };
    expect(withFlags(job, { minSources: 3 })).toEqual({ expect: { minWords: 5, minSources: 3 } });
    expect(withFlags({}, {})).toEqual({});
  });
});
