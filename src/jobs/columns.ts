/** The job key `columns`: how it is checked. */
import { z } from 'zod';
import { plain } from '../core/job/columns.js';

const MAX_COLUMNS = 100;
const TYPE_HINT = 'must be text, number, boolean, date or a list of choices';

// YAML reads a choice such as 2024 as a number.
const choices = z
  .array(z.union([z.string().trim().min(1), z.number().transform(String)]))
  .min(1)
  .max(200);
const description = z.string('must be text').max(2000, 'is longer than 2000 characters');
const settings = z.union(
  [
    description,
    choices,
    z
      .strictObject({
        type: z.union([z.enum(['text', 'number', 'boolean', 'date']), choices], TYPE_HINT),
        description,
      })
      .partial(),
  ],
  `must be a question of up to 2000 characters, or { type, description }, where the type ${TYPE_HINT}`,
);

export const columnsSchema = z
  .record(z.string(), settings, 'must map names to questions, such as { funding: The latest round }')
  .superRefine((columns, context) => {
    const names = Object.keys(columns);
    if (names.length === 0 || names.length > MAX_COLUMNS)
      context.addIssue(`must have 1 to ${MAX_COLUMNS} entries`);
    else if (names.some((name) => !/^(?=.*\S)\P{Cc}{1,100}$/u.test(name)))
      context.addIssue('must have names of one line and 1 to 100 characters');
    else if (new Set(names.map(plain)).size < names.length)
      context.addIssue('has names that differ only in case or spacing');
  });
