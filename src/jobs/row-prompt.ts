/** A job with columns and no prompt is asked about the cells of its own row. */
import { z } from 'zod';
import type { ManifestEntry } from '../core/log/batch.js';
import type { Mapping } from '../core/mapping.js';
import { excerpt, isBlank } from '../core/text.js';
import { looseName, valueOf } from './template.js';

/** Stored answers are found by their prompt, so these words must never change. Nor may they name the columns. */
const QUESTION = 'Research the subject of this row of a table.';
const LONGEST_TITLE = 150;

const cellsSchema = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).nullish());

/**
 * The cells are the job's `vars`, or else its `row`, or else its `id`. They are passed as variables, so a `{{…}}` in a
 * cell is not filled in.
 */
export function withRowAsPrompt(job: Mapping): Mapping {
  if (job.columns === undefined || job.prompt !== undefined || job.messages !== undefined) return job;
  const parsed = cellsSchema.safeParse(job.vars ?? job.row ?? { id: job.id });
  const cells = Object.entries(parsed.data ?? {}).map(
    ([title, value]) => [title, String(value ?? '')] as const,
  );
  const filled = cells.filter(([title, text]) => !title.startsWith('#') && !isBlank(text));
  if (filled.length === 0) return job;

  const taken = new Set(['', 'date']);
  const lines = filled.map(([written, text]) => {
    const title = excerpt(written.replace(/[{}]/g, ''), LONGEST_TITLE);
    let name = title.replace(/[?？]/g, '').trim();
    for (let copy = 2; taken.has(looseName(name)); copy++) name = `${title} ${copy}`;
    taken.add(looseName(name));
    return { title, name, text };
  });
  const ownId = job.id === undefined || job.vars === undefined ? {} : { id: job.id };
  return {
    ...job,
    prompt: [QUESTION, '', ...lines.map(({ title, name }) => `${title}: {{${name}}}`)].join('\n'),
    vars: Object.fromEntries(lines.map(({ name, text }) => [name, text])),
    row: job.row ?? { ...ownId, ...Object.fromEntries(cells) },
  };
}

/**
 * For a job that is asked about its row: its key, or else its first cell. Its variables would not do as a name, because
 * they are all of its cells, with any owner or note.
 */
export function namingCellOf({ job, key, hasOwnKey, vars = {}, row }: ManifestEntry): string | undefined {
  if (!job.prompt?.startsWith(QUESTION)) return undefined;
  if (hasOwnKey) return key;
  const first = row?.find(([title]) => !title.startsWith('#') && valueOf(title, vars) !== undefined);
  return first?.[1] ?? Object.values(vars)[0];
}
