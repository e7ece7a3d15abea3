import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { blocks } from '../../src/testing/index.js';

export const SOURCE = { url: 'https://example.com/news', title: 'News' };

/** An answer in which each sentence is a claim, and its own quote. */
export const citing = (...claims) => ({
  content: [
    blocks.search('news'),
    ...claims.flatMap((text) => [blocks.text(text, [{ ...SOURCE, quote: text }]), blocks.text('\n')]),
  ],
});

export const blind = () => ({
  content: [blocks.search('news', { error: 'unavailable' }), blocks.text('Every search failed.')],
});

export const textIn = (folder, name) => readFileSync(join(folder, name), 'utf8');
export const csvIn = (folder) => parse(textIn(folder, 'results.csv'), { bom: true });
export const linesIn = (folder) =>
  textIn(folder, 'results.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
