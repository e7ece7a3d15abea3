import { expect, it } from 'vitest';
import { looksLikePdf } from '../../src/tasks/check/pages.js';

const stored = [
  { url: 'https://acme.example/ir/2025', pdf: new Uint8Array() },
  { url: 'https://acme.example/news/1', text: 'News' },
];

it.each([
  ['https://acme.example/Report.PDF?v=2#page=3', {}, true],
  ['https://arxiv.org/pdf/2401.01234', {}, true],
  ['https://acme.example/static-files/0b1c', {}, true],
  ['https://agency.example/media/1234/download', {}, true],
  ['https://acme.example/r/77', { title: '[PDF] Annual report' }, true],
  ['https://acme.example/r/77', { title: 'Microsoft Word - report_final.docx' }, true],
  ['https://acme.example/r/77', { page: 12 }, true],
  ['https://acme.example/ir/2026', {}, true],
  ['https://acme.example/news/2', {}, false],
  ['https://acme.example/about', {}, false],
  ['https://en.wikipedia.org/wiki/Acme', {}, false],
])('whether %s, cited with %o, looks like a PDF: %s', (url, cited, expected) => {
  expect(looksLikePdf(url, [{ url, title: 'Acme', quote: '', ...cited }], stored)).toBe(expected);
});
