/** What the model says in a night of tables. The search for a list finds the night's rows. */
import { blocks } from '../../../src/testing/index.js';
import { claimsIn, json, shapeOf } from '../../support/checks.js';
import { researcher } from '../../support/rows.js';

const SEARCHES = ['The north', 'The south'];
const urlOf = (name) => `https://example.com/${name}`;

/** `web` maps each row's name to its `facts`, and to the columns that its answer `volunteers`. */
export function tableScript(web) {
  const research = researcher((key) => ({ ...web.get(key).facts, volunteers: web.get(key).volunteers }));
  return (request) => listReply(request, [...web.keys()]) ?? research(request);
}

export const isOfList = (request) => listReply(request, []) !== undefined;

function listReply(request, names) {
  const shape = shapeOf(request);
  if (shape === 'questions')
    return json({ questions: request.prompt.includes('<searched>') ? [] : SEARCHES });
  if (shape === 'same') return json({ same: [] });
  if (shape === 'candidates') return json({ candidates: claimsIn(request).map(candidateIn) });

  const search = SEARCHES.findIndex((each) => request.prompt.startsWith(each));
  if (search < 0) return undefined;
  // Each search misses another name.
  const claims = names.toSpliced(search, 1).flatMap((name) => {
    const source = { url: urlOf(name), title: name, quote: 'We make cells.' };
    return [blocks.text(`${name} makes cells.`, [source]), blocks.text('\n')];
  });
  return { content: [blocks.search('makers'), ...claims] };
}

function candidateIn(claim, index) {
  const [name] = claim.split(' ');
  return { name, url: urlOf(name), match: 'yes', claims: [index + 1] };
}
