/** The API puts no limit on a fetched PDF, and a check must still keep to its money. */
import { beforeEach, describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { claimsIn, json, pdfOf, urlToRead } from './support/checks.js';
import { spawnCli } from './support/cli.js';
import { kindOf, reportFrom } from './support/deep.js';
import { library } from './support/library.js';
import { costing, uniqueId } from './support/world.js';

const FACT = 'Revenue rose in plants 1, 2, 3, 4, 5 and 6.';
/** About 600,000 tokens, which cost $0.30 on the cheap model. */
const LONG_PDF = pdfOf(FACT, { pages: 300, bytes: 1_770_000 });
/** The same bill, for a fraction of the work. */
const asLongPdf = (url) => ({
  content: [blocks.fetch(url, { pdf: pdfOf(FACT) }), blocks.text('done')],
  usage: { inputTokens: 600_000, outputTokens: 50 },
});

/** What the research cites, and how a read goes. */
let cited, read;
beforeEach(() => {
  cited = ['report.pdf'];
  read = (url) =>
    url.endsWith('/news')
      ? { content: [blocks.fetch(url, { text: FACT }), blocks.text('done')] }
      : asLongPdf(url);
});

function script(request) {
  const [url, kind] = [urlToRead(request), kindOf(request)];
  if (url) return read(url, request);
  if (kind === 'plan') return json({ questions: ['Revenue'] });
  if (kind === 'write') return reportFrom(request, costing(0));
  if (kind === 'verdicts')
    return json({
      verdicts: claimsIn(request).map((_, index) => ({
        claim: index + 1,
        verdict: 'supported',
        quote: FACT,
      })),
    });
  const pages = cited.map((name) => ({ url: `https://example.com/${name}`, title: 'Results', quote: FACT }));
  const claims = pages.map((page) => blocks.text(`${FACT}\n`, [page]));
  return { content: [blocks.search('revenue', { results: pages }), ...claims], ...costing(0.1) };
}
const { env, longhaul, open } = await library({
  simulator: { script, contextWindow: 1_000_000, models: ['claude-sonnet-5-6', 'claude-haiku-5-5'] },
});

const jobOf = (maxCostUsd, more) => ({
  prompt: uniqueId('Acme'),
  check: true,
  limits: { maxCostUsd },
  ...more,
});
const verdictsOf = ({ claims }) => claims.map(({ verdict }) => verdict);
const noteOf = ({ notes }) => notes.find(({ kind }) => kind === 'pdfs_unread');
/** Runs an offered command as a user would paste it. */
const paste = async (command) =>
  (await spawnCli([...command.split(' ').slice(1), '--json'], { env }).done).json();

describe('a PDF of 300 pages', () => {
  it('is not read on too little money, and the offered command finishes the check', async () => {
    cited = ['report.pdf', 'news'];
    const others = read;
    read = (url) =>
      url.endsWith('.pdf')
        ? { content: [blocks.fetch(url, { pdf: LONG_PDF }), blocks.text('done')] }
        : others(url);
    const handle = await longhaul.start(jobOf(0.3));
    const first = await handle.result();
    expect([first.status, verdictsOf(first)]).toEqual(['completed', ['unchecked', 'supported']]);
    expect(noteOf(first)).toEqual({ kind: 'pdfs_unread', count: 1, neededUsd: 0.5075 });
    expect(first.costUsd).toBeLessThan(0.11);

    const { nextCommand } = await handle.details();
    expect(nextCommand).toBe(`longhaul resume ${handle.id} --max-cost 0.81`);
    const second = await paste(nextCommand);
    expect([verdictsOf(second), second.warnings]).toEqual([['supported', 'supported'], []]);
    expect(second.costUsd).toSatisfy((usd) => usd > 0.4 && usd < 0.42);
  });

  it('is checked under the default limit, whichever model judges', async () => {
    const result = await longhaul.run(jobOf(undefined, { check: { model: 'claude-sonnet-5-6' } }));
    expect(result).toMatchObject({
      claims: [{ verdict: 'supported' }],
      check: { model: 'claude-sonnet-5-6' },
    });
    expect(result.check.costUsd).toBeLessThan(0.32);
  });

  it.each([
    { how: 'directly', limit: 1, options: {}, supported: 2 },
    { how: 'with economy', limit: 0.5, options: { economy: true }, supported: 2 },
    { how: 'in a deep run', limit: 1, job: { deep: { rounds: 0 } }, supported: 2 },
  ])('and five more are read $how as far as the limit goes', async ({ limit, job, options, supported }) => {
    cited = [1, 2, 3, 4, 5, 6].map((year) => `202${year}.pdf`);
    const handle = await longhaul.start(jobOf(limit, job), options);
    const result = await handle.result();
    expect(result.costUsd).toBeLessThanOrEqual(limit);
    expect(verdictsOf(result).filter((verdict) => verdict === 'supported')).toHaveLength(supported);
    expect(noteOf(result).count).toBe(6 - supported);

    const maxCostUsd = Number((await handle.details()).nextCommand.split(' ').at(-1));
    await handle.resume({ limits: { maxCostUsd } });
    expect(verdictsOf(await handle.result())).toEqual(Array(6).fill('supported'));
  });

  it('behind each of six addresses that do not show it keeps to the limit too', async () => {
    cited = ['a', 'b', 'c', 'd', 'e', 'f'];
    const result = await longhaul.run(jobOf(1.1));
    expect(result.costUsd).toBeLessThanOrEqual(1.1);
    expect(verdictsOf(result)).toEqual([...Array(3).fill('supported'), ...Array(3).fill('unchecked')]);
    expect(noteOf(result).count).toBe(3);
  });

  it('whose stream breaks counts at its worst, and is read again only if that is left', async () => {
    const breaks = () => {
      const steps = [{ fault: 'reset' }];
      read = (url) => ({ ...asLongPdf(url), ...steps.shift() });
    };
    breaks();
    expect(await longhaul.run(jobOf(5))).toMatchObject({
      claims: [{ verdict: 'supported' }],
      lost: { attempts: 1 },
    });
    breaks();
    const short = await longhaul.run(jobOf(1));
    expect(short.claims).toMatchObject([
      { verdict: 'unchecked', note: expect.stringContaining('broke off') },
    ]);
    expect([short.lost.estimatedCostUsd, noteOf(short).count]).toEqual([0.5075, 1]);
  });

  it("is priced at the job's model where the cheap one is not served", async () => {
    const client = await open({ cheapModel: 'claude-haiku-4-5' });
    const short = await client.run(jobOf(1));
    expect([verdictsOf(short), noteOf(short).neededUsd, short.costUsd]).toEqual([['unchecked'], 2.03, 0.1]);
    expect(verdictsOf(await client.run(jobOf(5)))).toEqual(['supported']);
  });

  it("keeps to a batch's budget through second turns, and the offered command finishes all checks", async () => {
    const handle = await longhaul.batch([jobOf(), jobOf(), jobOf()], { budgetUsd: 1.3 });
    const verdicts = async ({ jobs }) => {
      const results = await Promise.all(jobs.map(async ({ id }) => (await longhaul.getRun(id)).result()));
      return results.flatMap(verdictsOf).sort();
    };
    const first = await handle.result();
    expect(first.costUsd).toBeLessThanOrEqual(1.3);
    expect(await verdicts(first)).toEqual(['supported', 'supported', 'unchecked']);
    expect(await verdicts(await paste((await handle.details()).nextCommand))).toEqual(
      Array(3).fill('supported'),
    );
  });

  it('is offered a higher limit through its batch, when that is what it lacks', async () => {
    const handle = await longhaul.batch([jobOf(0.3)]);
    await handle.result();
    expect((await handle.details()).nextCommand).toBe(`longhaul resume ${handle.id} --max-cost 0.81`);
  });

  it('keeps to the monthly cap, and is read once that is raised', async () => {
    const tag = uniqueId('team');
    cited = ['2025.pdf', '2026.pdf'];
    await longhaul.setSpendCap(0.65, { tag });
    const handle = await longhaul.start(jobOf(5, { tag }));
    const first = await handle.result();
    expect(first.costUsd).toSatisfy((usd) => usd > 0.4 && usd <= 0.65);
    expect(first.notes).toContainEqual({ kind: 'spend_cap_reached', tag, capUsd: 0.65 });
    await longhaul.setSpendCap(2, { tag });
    await handle.resume();
    expect(verdictsOf(await handle.result())).toEqual(['supported', 'supported']);
  });
});

it('a PDF that is larger than the context window is not fetched, and no more money is asked for', async () => {
  read = (url) => ({
    content: [blocks.fetch(url, { pdf: pdfOf(FACT, { bytes: 3_100_000 }) }), blocks.text('done')],
  });
  const handle = await longhaul.start(jobOf(1));
  expect((await handle.result()).claims).toMatchObject([
    { note: expect.stringContaining('content_too_large') },
  ]);
  expect((await handle.details()).nextCommand).toBe(null);
});
