/** The demo's cells and comparisons. Its sources disagree on one figure, and which one a cell takes is left to chance. */
import { randomInt } from 'node:crypto';
import { blocks } from './blocks.js';
import { hash } from './digest.js';
import type { SimulatedRequest, Step } from './types.js';

/** What the demo's claims offer a column. A claim is found by `words`. */
const OFFICIAL = { words: '44%', number: 44, text: 'Adoption rose to 44%' };
const REVISED = { words: '38%', number: 38, text: 'Adoption is nearer 38%' };
const RULES = { words: 'March', text: 'New rules since March' };
const OBSTACLE = { words: 'obstacle', text: 'Cost, for two in three' };

export function demoTables({ body, prompt }: SimulatedRequest): Step | undefined {
  const asked = Object.keys((body.output_config?.format?.schema.properties as object | undefined) ?? {});
  const isCells = asked.includes('cells') && prompt.includes('<column ');
  const isComparison = asked.includes('changed') && prompt.includes('<earlier_answer>');
  if (!isCells && !isComparison) return undefined;
  return {
    content: [blocks.text(JSON.stringify(isCells ? cellsFor(prompt) : comparisonFor(prompt)))],
    usage: { inputTokens: Math.ceil(prompt.length / 4), outputTokens: 150 },
  };
}

function cellsFor(prompt: string): object {
  const claims = tagsIn(prompt, 'claim').map(({ text }) => text);
  const seed = Number.parseInt(hash(tagsIn(prompt, 'question')[0]?.text ?? '').slice(0, 6), 16);
  const figure = randomInt(3) === 0 ? REVISED : OFFICIAL;
  let texts = 0;
  const cells = tagsIn(prompt, 'column').map(({ attributes: { name: column, type = '' } }) => {
    const cell = (value: unknown, { words }: { words: string }): object => {
      const number = claims.findIndex((claim) => claim.includes(words)) + 1;
      return { column, value: number > 0 ? value : null, claims: number > 0 ? [number] : [] };
    };
    if (type === 'number') return cell(figure.number, figure);
    if (type === 'boolean') return cell(true, RULES);
    if (type === 'date') return cell(seed % 3 === 0 ? null : `${new Date().getFullYear()}-03-01`, RULES);
    if (type.startsWith('one of ')) {
      const choices = JSON.parse(type.slice('one of '.length)) as string[];
      return cell(choices[seed % choices.length], OBSTACLE);
    }
    const fact = [OBSTACLE, figure, RULES][texts++ % 3] ?? RULES;
    return cell(fact.text, fact);
  });
  return { cells };
}

function comparisonFor(prompt: string): object {
  const [[before], [after]] = [tagsIn(prompt, 'earlier_cell'), tagsIn(prompt, 'later_cell')];
  if (before && after)
    return {
      changed: true,
      summary: `A made-up change: ${before.attributes.column ?? ''} went from ${before.text} to ${after.text}.`,
    };
  return randomInt(3) === 0
    ? {
        changed: true,
        summary: 'A made-up change: a review puts adoption at 38%, not 44%.',
        earlierClaims: [2],
        laterClaims: [4],
      }
    : { changed: false, summary: 'Nothing of substance has changed.' };
}

function tagsIn(prompt: string, name: string): { text: string; attributes: Record<string, string> }[] {
  return [...prompt.matchAll(new RegExp(`^<${name}( .*)?>\\n([^]*?)\\n</${name}>`, 'gm'))].map(
    ([, pairs = '', text = '']) => ({
      text,
      attributes: Object.fromEntries(
        [...pairs.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)].map(([, key = '', value = '']) => [
          key,
          JSON.parse(value) as string,
        ]),
      ),
    }),
  );
}
