import { blocks } from '../../src/testing/index.js';
import { json, shapeOf } from './checks.js';

export const searchResultsIn = ({ body }) =>
  body.messages[0].content.filter(({ type }) => type === 'search_result');

/** `plan`, `gaps`, `part`, `write`, the shape of any other JSON, or else the first line: a branch's question. */
export function kindOf(request) {
  const { prompt, body } = request;
  const shape = shapeOf(request);
  if (shape === 'questions') return body.system.startsWith('You plan') ? 'plan' : 'gaps';
  if (shape) return shape;
  if (body.system.startsWith('You are given one part')) return 'part';
  return body.system.startsWith('You write the final report') ? 'write' : prompt.split('\n')[0];
}

/** A text that cites the first quote of each search result that it was given. */
export function reportFrom(request, more) {
  const content = searchResultsIn(request).flatMap(
    ({ source: url, title, content: [{ text: quote }] }, searchResult) => [
      blocks.text(`Finding ${searchResult + 1}.`, [{ url, title, quote, searchResult }]),
      blocks.text('\n'),
    ],
  );
  return { content, ...more };
}

/** A script for deep runs. `instead()` gives the steps that a test has set, by the kind of side run or a branch's question. */
export function deepScript({ questions, instead, otherwise }) {
  return (request) => {
    const kind = kindOf(request);
    const step = instead()[kind]?.(request);
    if (step) return step;
    if (kind === 'plan') return json({ questions });
    if (kind === 'gaps') return json({ questions: [] });
    return kind === 'write' ? reportFrom(request) : otherwise(request, kind);
  };
}
