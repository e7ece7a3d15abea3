/** Which names are plainly the same, and which are alike enough to show to a model. */
import { groupBy } from '../../core/mapping.js';

const LEGAL_FORMS = new Set(
  (
    'ab ag aps as asa bv co company corp corporation doo gmbh inc incorporated kft kg kk limited llc llp lp ltd ltda ' +
    'nv ou oy oyj plc pte pty pvt sa sarl sas se sl spa spzoo srl sro ug'
  ).split(' '),
);
const LEGAL_FORMS_WITHOUT_SPACES = /株式会社|合同会社|(?:股份)?有限(?:责任)?公司|주식회사|\(株\)|\(주\)/g;
/** Letters that Unicode does not split into a plain letter and an accent. */
const PLAIN: Record<string, string> = { ø: 'o', æ: 'ae', œ: 'oe', ß: 'ss', ł: 'l', đ: 'd', ı: 'i' };

/**
 * `request` is the most names in one request. A clue that more than `sharing` names have, such as "energy", is
 * ignored.
 */
const MOST = { request: 80, sharing: 20 };

export interface Named {
  name: string;
  url?: string | null;
}

/** Equal for names that differ only in case, accents, punctuation or legal form. */
export function keyOf(name: string): string {
  return wordsOf(name).join('') || name;
}

function wordsOf(name: string): string[] {
  const words =
    name
      .normalize('NFKD')
      .replace(/[\u0300-\u036f]/g, '')
      .normalize('NFC')
      .toLowerCase()
      .replace(LEGAL_FORMS_WITHOUT_SPACES, ' ')
      .replace(/\p{L}/gu, (letter) => PLAIN[letter] ?? letter)
      .replace(/\bsp\.? z o\.? ?o\b/, 'spzoo')
      .replace(/(?<!\d)[./]|[./](?!\d)|['’]/g, '')
      .replaceAll('&', ' and ')
      // "C", "C++" and "C#" are three names, and so are "1.5" and "15".
      .match(/[\p{L}\p{N}\p{M}+#./]+/gu) ?? [];
  const last = words.findLastIndex((word) => !LEGAL_FORMS.has(word) && word !== 'and');
  return last < 0 ? words : words.slice(0, last + 1);
}

/**
 * Sets of names that may hold one thing twice, by their keys. A short list is one set. In a long one, a set is the
 * names that share a clue, so the work grows with the list and not with its square.
 */
export function lookalikesIn(names: Map<string, Named>): string[][] {
  if (names.size <= MOST.request) return [[...names.keys()]];
  const clues = [...names].flatMap(([key, named]) => [...cluesOf(named)].map((clue) => ({ key, clue })));
  return [...groupBy(clues, ({ clue }) => clue).values()]
    .filter(({ length }) => length > 1 && length <= MOST.sharing)
    .map((sharing) => sharing.map(({ key }) => key));
}

/** Packs sets into as few requests as they fit, and leaves out those that an `earlier` request has held whole. */
export function requestsFor(sets: string[][], earlier: string[][]): Set<string>[] {
  const all = earlier.map((keys) => new Set(keys));
  for (const keys of sets) {
    if (all.some((request) => keys.every((key) => request.has(key)))) continue;
    const open = all.length > earlier.length ? all.at(-1) : undefined;
    if (open && open.size + keys.length <= MOST.request) for (const key of keys) open.add(key);
    else all.push(new Set(keys));
  }
  return all.slice(earlier.length);
}

function cluesOf({ name, url }: Named): Set<string> {
  const words = wordsOf(name);
  const clues = [...words, `start ${words.join('').slice(0, 5)}`];
  // The initials of one name can be a word of another.
  if (words.length > 2) clues.push(words.map((word) => word.slice(0, 1)).join(''));
  if (url && URL.canParse(url)) {
    const { hostname, pathname } = new URL(url);
    const host = hostname.replace(/^www\./, '');
    clues.push(`at ${host}`, `at ${host}${pathname.replace(/\/$/, '')}`);
  }
  return new Set(clues);
}
