// A model whose research cites pages that it has seen only in search, so that a check reads and judges each of them.
import { blocks } from 'longhaul/testing';

const CLAIM = 'The plant is open.';
const json = (value) => ({ content: [blocks.text(JSON.stringify(value))] });

export const isAboutPlant = ({ prompt }) => /Plant \d+ of|plants\.example/.test(prompt);

export function plantReply({ prompt, body }) {
  const [shape] = Object.keys(body.output_config?.format?.schema.properties ?? {});
  if (shape === 'cells') return json({ cells: [{ column: 'state', value: 'open', claims: [1] }] });
  if (shape === 'verdicts') {
    const claims = [...prompt.matchAll(/<claim /g)];
    return json({
      verdicts: claims.map((_, index) => ({ claim: index + 1, verdict: 'supported', quote: CLAIM })),
    });
  }
  const url = /^Fetch (\S+)$/.exec(prompt)?.[1];
  if (url) return { content: [blocks.fetch(url, { text: CLAIM }), blocks.text('done')] };

  const [, plant, length] = /Plant (\d+) of \d+, from (\d+) pages/.exec(prompt);
  const pages = Array.from({ length }, (_, page) => ({
    url: `https://plants.example/${plant}/${page}`,
    title: 'News',
  }));
  return {
    content: [
      blocks.search(`plant ${plant}`, { results: pages }),
      ...pages.map((page) => blocks.text(`${CLAIM}\n`, [page])),
    ],
  };
}
