// Citations, follow-ups and deep runs, as the real API gives them.
import MarkdownIt from 'markdown-it';

const PAGE = 'https://nodejs.org/en/about';
const READ = `Fetch ${PAGE} and say in two sentences what Node.js is. Cite the page.`;
const FORMATTED =
  'Search the web once for the current Node.js release lines. Answer with a table, a bulleted list and a fenced block of shell code, and cite a source in each.';

const blocksOf = (markdown) => new MarkdownIt().parse(markdown, {}).map(({ type }) => type);
const count = (types, type) => types.filter((each) => each === type).length;

/** A citation of a fetched page has no URL, and must be traced to the page. */
export async function fetched({ run }) {
  const result = await run({ prompt: READ, serverTools: ['web_fetch'], check: true });
  const urls = result.claims?.flatMap(({ evidence }) => evidence.map(({ url }) => url)) ?? [];
  const isChecked = result.claims?.some(({ verdict }) => verdict === 'supported');
  return {
    results: [result],
    passed: isChecked && urls.every((url) => url?.startsWith('https://nodejs.org/')),
  };
}

/** References must add or lose no cell, item or block of code. */
export async function markdown({ run }) {
  const result = await run({ prompt: FORMATTED });
  const [plain, cited] = [
    result.answer ?? '',
    result.markdown?.replace(/\n## Sources\n(?![^]*\n## Sources\n)[^]*$/, '') ?? '',
  ].map(blocksOf);
  const isWhole = ['td_open', 'list_item_open', 'fence'].every(
    (type) => count(plain, type) === count(cited, type),
  );
  return { results: [result], passed: result.claims?.length > 0 && isWhole };
}

export async function ask({ run, longhaul, limits }) {
  const first = await run({ prompt: READ, serverTools: ['web_fetch'] });
  const followUp = await (
    await longhaul.ask(first.id, 'What does that page say about threads? Cite it.', { limits })
  ).result();
  const cites = followUp.claims?.some(({ evidence }) => evidence.some(({ url }) => url !== null));
  return { results: [first, followUp], passed: followUp.status === 'completed' && cites };
}

export async function deep({ run }) {
  const prompt = 'Compare the newest releases of Node.js and Deno, in 100 words.';
  const result = await run({
    prompt,
    deep: { branches: 2, rounds: 0 },
    limits: { maxCostUsd: 0.5, wallBudget: '15m' },
  });
  return {
    results: [result],
    passed: result.status === 'completed' && result.claims.length > 0,
    note: `${result.branches?.length} branches`,
  };
}
