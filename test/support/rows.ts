import { blocks } from '../../src/testing/index.js';
import { claimsIn, json, shapeOf } from './checks.js';
import { blind } from './tables.js';

/** The descriptions of the columns that a request is told to research, or to fill. */
export const columnsAsked = (request) =>
  shapeOf(request) === 'cells'
    ? [...request.prompt.matchAll(/<column name="(.*?)".*>\n(.*)/g)].map(([, , description]) => description)
    : [...String(request.body.system).matchAll(/^- .*? \(.*?\): (.*)/gm)].map(
        ([, description]) => description,
      );

export const rowAsked = ({ prompt }) => /(?:Facts about |example\.com\/|Of )(\w+)/.exec(prompt)?.[1];

/**
 * A model that researches rows. `web(row)` gives that row's facts by the description of a column, and:
 * `says`, what the model states instead; `volunteers`, descriptions that it answers unasked; `plays`, a whole reply.
 */
export function researcher(web) {
  const sentence = (row, description, value) => `Of ${row}, "${description}" is ${value}.`;
  return (request) => {
    const row = rowAsked(request);
    if (shapeOf(request) === 'changed') return json({ changed: true, summary: 'It changed.' });
    if (shapeOf(request) === 'cells') return json({ cells: cellsFor(request) });
    if (shapeOf(request) === 'verdicts') return json({ verdicts: verdictsOn(request) });

    const { plays, says = {}, volunteers = [], ...facts } = web(row);
    if (plays === 'down') return blind();
    if (plays === 'lazy') return { content: [blocks.text('I found nothing published.')] };
    if (plays) return plays;
    const url = `https://example.com/${row}`;
    const page = Object.entries(facts).map(([description, value]) => sentence(row, description, value));
    const stated = [...new Set([...columnsAsked(request), ...volunteers])].flatMap((description) => {
      const value = description in says ? says[description] : facts[description];
      if (value === undefined) return [];
      return [blocks.text(sentence(row, description, value), [{ url, title: row }]), blocks.text('\n')];
    });
    return {
      content: [
        blocks.search(row, { results: [{ url, title: row }] }),
        blocks.fetch(url, { text: ['A page.', ...page].join('\n') }),
        blocks.text('Here is what I found.\n'),
        ...stated,
      ],
    };
  };
}

function cellsFor(request) {
  const claims = claimsIn(request);
  return [...request.prompt.matchAll(/<column name="(.*?)" type="(.*?)">\n(.*)/g)].map(
    ([, column, type, description]) => {
      const at = claims.findIndex((claim) => claim.includes(`"${description}"`));
      if (at < 0) return { column, value: null, claims: [] };
      const [, text] = / is (.*)\.$/.exec(claims[at]);
      return { column, value: type === 'text' ? text : JSON.parse(text), claims: [at + 1] };
    },
  );
}

/** A sentence that is on the page is supported. "column: value" is approved whatever it says. */
function verdictsOn(request) {
  const lines = /<source [^]*<\/source>/.exec(request.prompt)[0].split('\n');
  return claimsIn(request).map((claim, index) => {
    const quote = lines.find((line) =>
      line.startsWith(claim.startsWith('Of ') ? claim.split(' is ')[0] : 'Of '),
    );
    const verdict =
      !claim.startsWith('Of ') || quote === claim ? 'supported' : quote ? 'contradicted' : 'unsupported';
    return { claim: index + 1, verdict, quote: quote ?? '' };
  });
}

/** What some requests bought, such as `research Acme: Its staff`, in an order that does not depend on timing. */
export const purchases = (requests) =>
  requests
    .map((request) => {
      const kind = shapeOf(request) ?? 'research';
      const columns = kind === 'research' || kind === 'cells' ? `: ${columnsAsked(request).join(', ')}` : '';
      return `${kind} ${rowAsked(request)}${columns}`;
    })
    .sort();
