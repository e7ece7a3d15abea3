/** Batch files with one job a line: JSON Lines, and plain text. */
import { messageOf } from '../../core/errors.js';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { looseName } from '../template.js';
import { withExtraKeysAsColumns } from './extra-keys.js';
import type { Listing, ReadRequest } from './listing.js';
import { listTable, searchFor } from './table.js';
import { tableOfText } from './table-file.js';
import { COMMENT, errorAt } from './text-file.js';
import { MAX_DEPTH } from './yaml.js';

export function readJsonLines(text: string, request: ReadRequest): Listing {
  const { path } = request;
  const entries = filledLines(text, path).map(({ line, content }) => {
    if (content.startsWith('['))
      throw errorAt(path, line, 'a JSON list begins here. Rename the file to .json');
    try {
      return { line, item: JSON.parse(content) as unknown };
    } catch (error) {
      const problem = `this is not JSON (${messageOf(error)}). Write each job whole on one line, with straight quotes`;
      throw errorAt(path, line, problem);
    }
  });
  const deep = entries.find(({ item }) => isDeeperThan(item, MAX_DEPTH));
  if (deep) throw errorAt(path, deep.line, `values are nested more than ${MAX_DEPTH} deep`);
  return { entries: withExtraKeysAsColumns(entries, request) };
}

export function readPromptLines(text: string, request: ReadRequest): Listing {
  // Spreadsheets give tab-separated tables the extension .txt.
  const firstCells = /\S.*/.exec(text)?.[0].split(/[\t,;]/) ?? [];
  if (firstCells.some((cell) => looseName(cell) === 'prompt'))
    return listTable(tableOfText(text, request.path, searchFor(request)), request);
  return { entries: filledLines(text, request.path).map(({ line, content }) => ({ line, item: content })) };
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(inner, depth - 1));
}

function filledLines(text: string, path: string): { line: number; content: string }[] {
  const lines = [];
  let line = 1;
  for (const [match] of text.matchAll(/[^\n]+|\n/g)) {
    const content = match.trim();
    if (match === '\n') line++;
    else if (content !== '' && !COMMENT.test(content)) lines.push({ line, content });
    if (lines.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
  }
  return lines;
}
