import { blocks } from '../../src/testing/index.js';
import { shapeOf, verdictsFor } from './checks.js';
import { answer, costing } from './world.js';

const PAGE = { url: 'https://example.com/acme', title: 'Acme' };
export const CLAIM = 'Acme employs 40 people.';

/** Research that costs $1 and cites a page that it fetched, and a check of it that costs $0.05. */
export function checkedScript(request) {
  if (shapeOf(request) === 'verdicts')
    return verdictsFor(request, { [CLAIM]: ['supported', CLAIM] }, costing(1));
  if (request.prompt.includes('refuse')) return answer('', { stop: 'refusal', ...costing(0) });
  if (request.prompt.includes('fail')) return { error: 400, message: `Cannot read "${request.prompt}"` };
  return { content: [blocks.fetch(PAGE.url, { text: CLAIM }), blocks.text(CLAIM, [PAGE])], ...costing(1) };
}
