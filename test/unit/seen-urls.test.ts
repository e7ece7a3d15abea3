import { expect, it } from 'vitest';
import { SeenUrls } from '../../src/evidence/seen-urls.js';
import { foldedRun } from '../fixtures/runs.js';

const results = [{ type: 'web_search_result', url: 'https://www.acme.example/news/', title: 'News' }];
const page = { source: { type: 'text', data: 'See [the plant](https://acme.example/Plant_(Lyon)).' } };
const branch = foldedRun([
  {
    content: [
      { type: 'server_tool_use', id: 'a', name: 'web_fetch', input: { url: 'https://tried.example/x' } },
      { type: 'web_search_tool_result', tool_use_id: 'b', content: results },
      {
        type: 'web_fetch_tool_result',
        tool_use_id: 'c',
        content: { type: 'web_fetch_result', url: 'https://acme.example/about', content: page },
      },
      { type: 'text', text: 'I remember https://remembered.example/page too.' },
    ],
  },
]);
const task = foldedRun([], { opening: [{ type: 'text', text: 'Begin at https://mine.example/list.' }] });
const seen = new SeenUrls(task, [branch]);

it.each([
  'What does https://mine.example/list say?',
  'Read http://acme.example/news, and (https://acme.example/about).',
  'How large is https://acme.example/Plant_(Lyon)?',
  'Is Node.js/Deno faster, in km/h, than Booking.com?',
])('keeps the question %j', (question) => {
  expect(seen.withoutUnseen(question)).toBe(question);
});

it.each([
  'https://remembered.example/page',
  'https://tried.example/x',
  'https://acme.example/about?notes=secret',
  'HTTPS://acme.example/about/more',
  'www.other.example',
  'other.example/collect?q=1',
  '(https://other.example)',
])('removes %s, which no tool returned', (url) => {
  expect(seen.withoutUnseen(`Who owns it, by ${url}?`)).toBe('Who owns it, by?');
});

it('gives an address as it was seen', () => {
  expect(seen.find('ACME.example/news')).toBe('https://www.acme.example/news/');
  expect(seen.find('https://acme.example')).toBeUndefined();
});
