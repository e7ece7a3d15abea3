/** Reads the block structure of Markdown that a model wrote, within limits. */
import { createRequire } from 'node:module';
import type MarkdownIt from 'markdown-it';
import type { Token } from 'markdown-it';

const LONGEST_TEXT = 500_000;
/** Short rows are padded to the header's width, so a small table can have a great many cells. */
const MOST_TABLE_CELLS = 50_000;
/** The parser silently drops all that follows its limit of 100 levels. A list takes two. */
const DEEPEST_LEVEL = 60;

let parser: InstanceType<typeof MarkdownIt> | undefined;

/** Undefined for text that a Markdown parser would cut short or blow up. Inline content is not parsed. */
export function parseBlocks(text: string): Token[] | undefined {
  if (text.length > LONGEST_TEXT || tableCells(text) > MOST_TABLE_CELLS) return undefined;
  if (!parser) {
    // Loaded on first use, so that commands which show no answer start quickly.
    parser = new (createRequire(import.meta.url)('markdown-it') as typeof MarkdownIt)();
    parser.core.ruler.enableOnly(['normalize', 'block']);
  }
  const tokens = parser.parse(text, {});
  return tokens.some(({ level }) => level > DEEPEST_LEVEL) ? undefined : tokens;
}

/** An upper bound. */
function tableCells(text: string): number {
  let cells = 0;
  let columns = 0;
  for (const line of text.split(/\r\n?|\n/)) {
    if (/^[ \t]*$/.test(line)) columns = 0;
    else if (/^[\s>|:-]+$/.test(line)) columns = Math.max(columns, line.split('|').length);
    cells += columns;
  }
  return cells;
}
