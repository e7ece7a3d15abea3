/** A table that is kept over several nights, and a list: what format 3 added. */
import { blocks } from '../../src/testing/index.js';
import { claimsIn, json, shapeOf } from './checks.js';
import { researcher } from './rows.js';

export const TABLE = { file: '/tables/firms.csv', taskQueue: 'kept-table' };
export const COLUMNS = { staff: 'Its staff', city: 'Its city', founded: 'Its first year' };

export const rowsWith = (columns, names = ['Acme', 'Bolt']) =>
  names.map((name) => ({ id: name, prompt: `Facts about ${name}`, columns, check: true, tag: 'team' }));

/** The facts that research finds. A test may change them between nights. */
export const newWeb = () => ({
  Acme: { 'Its staff': 10, 'Its city': 'Oslo', 'Its first year': 1990 },
  Bolt: { 'Its staff': 20, 'Its city': 'Riga', 'Its first year': 2005 },
});

const SITE = { url: 'https://example.com/makers', title: 'Makers', quote: 'Acme makes cells.' };

export function tableScript(web) {
  const ofRow = researcher((row) => web[row]);
  const steps = {
    questions: ({ prompt }) => json({ questions: prompt.includes('<searched>') ? [] : ['Who makes cells?'] }),
    candidates: (request) =>
      json({
        candidates: claimsIn(request).map((_, index) => ({
          name: 'Acme',
          url: SITE.url,
          match: 'yes',
          claims: [index + 1],
        })),
      }),
  };
  return (request) => {
    if (request.prompt.startsWith('Who makes cells?'))
      return { content: [blocks.search('makers'), blocks.text(SITE.quote, [SITE])] };
    const isOfList = request.prompt.startsWith('Research ');
    return (
      steps[shapeOf(request)]?.(request) ?? ofRow(isOfList ? { ...request, prompt: 'Of Acme' } : request)
    );
  };
}
