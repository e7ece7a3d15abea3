import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { expect, it } from 'vitest';

const DOCS = readdirSync('docs').map((name) => join('docs', name));
const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...DOCS.filter((path) => path.endsWith('.md')),
];

const tokensOf = (page) => new MarkdownIt().parse(readFileSync(page, 'utf8'), {});

/** As GitHub makes them from headings. */
const anchorsOf = (page) =>
  tokensOf(page)
    .filter((_, index, tokens) => tokens[index - 1]?.type === 'heading_open')
    .map(({ content }) =>
      content
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, '')
        .replaceAll(' ', '-'),
    );

const linksOf = (page) =>
  tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet('href') ?? token.attrGet('src') ?? [])
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [path, anchor] = decodeURI(link).split('#');
      return { link, anchor, target: path === '' ? page : join(dirname(page), path) };
    });

it.for(PAGES)('every relative link and anchor in %s resolves', (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) =>
      !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ link }) => link)).toEqual([]);
});

it('links every page from the README, and every picture from a page', () => {
  const targetsOf = (page) => linksOf(page).map(({ target }) => target);
  expect(targetsOf('README.md')).toEqual(expect.arrayContaining(PAGES.slice(1)));
  expect(PAGES.flatMap(targetsOf)).toEqual(expect.arrayContaining(DOCS));
});
