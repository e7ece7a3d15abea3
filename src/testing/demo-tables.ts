/** The demo's cells and comparisons, read from the sentences that its research writes. */
import { blocks } from './blocks.js';
import { type AskedColumn, factFor } from './demo-answers.js';
import { FACTS } from './demo-world.js';
import type { Reply } from './types.js';

export function cellsFor(prompt: string): object {
  const claims = tagsIn(prompt, 'claim').map(({ text }) => text);
  const cells = tagsIn(prompt, 'column').map(
    ({ text: description, attributes: { name = '', type = '' } }) => {
      const values = claims.map((claim) => valueIn(claim, { name, type, description }));
      const index = values.findIndex((value) => value !== undefined);
      return { column: name, value: values[index] ?? null, claims: index < 0 ? [] : [index + 1] };
    },
  );
  return { cells };
}

export function comparisonFor(prompt: string): object {
  const textsOf = (name: string): string[] => tagsIn(prompt, name).map(({ text }) => text);
  const later = textsOf('later_cell');
  const changes = tagsIn(prompt, 'earlier_cell').map(
    ({ text, attributes }, index) =>
      `Its ${attributes.column ?? ''} went from ${text} to ${later[index] ?? ''}.`,
  );
  const news = textsOf('later_claim').filter((claim) => !textsOf('earlier_claim').includes(claim));
  const summary = [...changes, ...news].join(' ');
  return { changed: summary !== '', summary: summary || 'Nothing of substance has changed.' };
}

function valueIn(claim: string, column: AskedColumn): unknown {
  const fact = factFor(column);
  const text =
    between(claim, `For ${column.name}, the register gives {}.`) ??
    (fact && between(claim, ` ${FACTS[fact].claim}.`));
  if (text === undefined) return undefined;
  if (column.type === 'number') return Number(text.replaceAll(',', ''));
  if (column.type === 'boolean') return text === 'yes';
  const day = Date.parse(`${text} UTC`);
  return column.type === 'date' && !Number.isNaN(day) ? new Date(day).toISOString().slice(0, 10) : text;
}

/** What stands for `{}` in a sentence that ends as the template does. */
function between(sentence: string, template: string): string | undefined {
  const at = template.lastIndexOf('{}');
  const [before, after] = [template.slice(0, at), template.slice(at + 2)];
  const start = sentence.indexOf(before);
  return start >= 0 && sentence.endsWith(after)
    ? sentence.slice(start + before.length, -after.length)
    : undefined;
}

export function tagsIn(prompt: string, name: string): { text: string; attributes: Record<string, string> }[] {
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

export function json(value: object): Reply {
  return { content: [blocks.text(JSON.stringify(value))] };
}
