// A model that researches companies, and fills their cells. What it finds depends on the company's number.
import { blocks } from 'longhaul/testing';

/** Every research request is billed alike, whether it is for a whole row or for one column. */
const RESEARCH_USAGE = {
  inputTokens: 20_000,
  outputTokens: 600,
  webSearchRequests: 3,
};

export const served = { research: 0, cells: 0 };

export const isAboutTable = ({ prompt }) => /Company \d+/.test(prompt);

export function tableReply(request) {
  const kind = request.body.output_config?.format ? 'cells' : 'research';
  served[kind] += 1;
  return kind === 'cells' ? cells(request) : research(request);
}

/** Seven answers in ten name the city unasked. One in five misses the head, which research for that column finds. */
function research({ prompt, body }) {
  const company = Number(/Company (\d+)/.exec(prompt)[1]);
  const asked = [...JSON.stringify(body.system).matchAll(/- (\w+) \(text\)/g)].map(([, name]) => name);
  const isWholeRow = asked.length > 1;
  const missed = isWholeRow && company % 5 === 0 ? 'head' : undefined;
  const volunteered = isWholeRow && company % 10 < 7 ? ['city'] : [];
  const source = { url: `https://example.com/${company}`, title: 'About us' };
  const claims = [...asked, ...volunteered]
    .filter((name) => name !== missed)
    .map((name) => blocks.text(`Its ${name} is ${name}-${company}.\n`, [source]));
  return {
    content: [blocks.search(`company ${company}`, { results: [source] }), ...claims],
    usage: RESEARCH_USAGE,
  };
}

function cells({ prompt }) {
  const claims = [...prompt.matchAll(/<claim number="(\d+)">\s*Its (\w+) is (.*)\./g)];
  const filled = [...prompt.matchAll(/<column name="(\w+)"/g)].map(([, column]) => {
    const [, number, , value = null] = claims.find(([, , name]) => name === column) ?? [];
    return { column, value, claims: value === null ? [] : [Number(number)] };
  });
  return { content: [blocks.text(JSON.stringify({ cells: filled }))] };
}
