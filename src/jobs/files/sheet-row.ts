/** What a job keeps of its row in the user's file, apart from its settings and variables. */
import type { BatchJob } from '../../core/job/job.js';
import { isMapping } from '../../core/mapping.js';
import { excerpt, isBlank, numbered } from '../../core/text.js';
import { looseName } from '../template.js';
import type { Entry } from './listing.js';
import { errorAt } from './text-file.js';

export function rowOf({ cells }: Pick<Entry, 'cells'>): Pick<BatchJob, 'row' | 'rowOrder'> {
  if (!cells) return {};
  const rowOrder = numbered(cells.map(([title]) => title));
  const row = Object.fromEntries(cells.map(([title, cell], index) => [rowOrder[index] ?? title, cell]));
  return Object.keys(row).every((title, index) => title === rowOrder[index]) ? { row } : { row, rowOrder };
}

/** The value that names the job: its cell in `column`, or in YAML its variable of that name. */
export function keyOf({ line, item, cells }: Entry, column: string, path: string): unknown {
  const values = cells ?? Object.entries(isMapping(item) && isMapping(item.vars) ? item.vars : {});
  const found =
    values.find(([title]) => title === column) ??
    values.find(([title]) => looseName(title) === looseName(column));
  if (!found) {
    const titles = excerpt(values.map(([title]) => title).join(', '), 500) || 'none';
    throw errorAt(
      path,
      line,
      `there is no column "${column}" to take the key from. The job's columns: ${titles}`,
    );
  }
  const [title, value] = found;
  if (value === null || (typeof value === 'string' && isBlank(value)))
    throw errorAt(path, line, `"${title}" is the key, so it cannot be blank`);
  // A name may be wrapped inside its cell, and a key is one line.
  return typeof value === 'string' ? value.replace(/\s+/g, ' ') : value;
}
