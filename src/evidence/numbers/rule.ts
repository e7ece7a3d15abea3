/** The number rule: a page supports a statement only if each of the statement's numbers is on the page. */
import { type Figure, numbersIn } from './read.js';

/** How far rounding may move a figure, as a share of it: "$1 billion" is not 1.4 billion. */
const ROUNDING = { plain: 0.05, rough: 0.1 };

/** Numbers that belong to the layout: in an address, a footnote mark, or the marker of a list item or heading. */
const LAYOUT = /https?:\/\/[^\s)>\]]+|\[\^?\d{1,3}\]|^[ \t>#*_]{0,12}\d{1,3}(?:[.)][*_]{0,2}(?=\s|$)|、)/gm;

/** The numbers that a statement asserts. */
export function statedNumbers(statement: string): Figure[] {
  return numbersIn(statement.replace(LAYOUT, ' ')).filter(({ kind }) => kind !== 'incidental');
}

/** Tells whether a figure stands on the page, in any spelling, or is a fair rounding of one that does. */
export function numberFinder(page: string): (figure: Figure) => boolean {
  const onPage = new Set(numbersIn(page).flatMap(({ values, parts }) => [...values, ...parts]));
  return (figure) => {
    const { values, parts } = figure;
    if (values.some((value) => onPage.has(value))) return true;
    if (parts.length > 0 && parts.every((part) => onPage.has(part))) return true;
    const [value = 0] = values;
    const leeway = leewayOf(figure);
    return [...onPage].some((other) => Math.abs(other - value) < leeway);
  };
}

/**
 * How far a number on the page may be from a figure. "5" may be 4.97. "2,000" may be 2,140 only after a word such as
 * "about".
 */
function leewayOf({ text, values: [value = 0], step, isRough }: Figure): number {
  const isYear = /^(?:1\d|20)\d\d$/.test(text);
  if (!isRough || isYear) return Math.min(step / 2, value * ROUNDING.plain);
  const zeros = /0*$/.exec(String(Math.round(value / step)))?.[0].length ?? 0;
  return Math.min(step * 10 ** zeros, value * ROUNDING.rough);
}
