/** The tools that spend money. Their inputs are closed lists, so a caller cannot reach a job's other settings. */
import { stat } from 'node:fs/promises';
import type { CallToolResult, McpServer, ServerContext } from '@modelcontextprotocol/server';
import { declaresTasksExtension, type TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { z } from 'zod';
import { defaultLimits } from '../core/job/limits.js';
import { pathWithin, type ServerOptions } from './options.js';
import { reply, stateOf, stateSchema } from './replies.js';
import type { Request, Starter } from './starter.js';

const MOST_ROWS = 1000;
const USUAL_ROW_USD = 2;
const { maxCostUsd: USUAL_JOB_USD } = defaultLimits(false);

const HOW_IT_GOES =
  'It returns an id at once, and the work goes on even if this server stops. Call status, then result. The same call again within 12 hours returns the same id, and buys nothing twice.';

/** These tools add to the store, and change nothing that is in it. */
const annotations = {
  readOnlyHint: false,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: true,
};

const shared = {
  check: z.boolean().optional().describe('Check each claim against its source. It costs a little more.'),
  maxCostUsd: z
    .number()
    .positive()
    .optional()
    .describe("The most that this work may spend in all. It gets no more than the server's budget has left."),
};
const domains = z
  .array(z.string())
  .optional()
  .describe('Search and fetch only these sites, such as europa.eu.');
const choices = z.array(z.string()).describe('The value must be one of these.');
const column = z.union([
  z.string().describe('The question that the column answers.'),
  choices,
  z.strictObject({
    description: z.string().optional(),
    type: z.union([z.enum(['text', 'number', 'boolean', 'date']), choices]).optional(),
  }),
]);

/** A task's result has the fields of the first page as well. */
const outputSchema = z.looseObject({
  ...stateSchema.shape,
  maxCostUsd: z.number().optional().describe('What this work may spend in all.'),
  budgetLeftUsd: z.number().optional().describe('What other work can still be given.'),
});

export function addStartTools(
  server: McpServer,
  { starter, tasks, options }: { starter: Starter; tasks: TasksExtension; options: ServerOptions },
): void {
  const { tag, model, folders, runOptions } = options;
  const settings = { tag, model };
  const pace = runOptions.economy ? ' This server buys at half price, so expect hours instead.' : '';

  async function start(context: ServerContext, request: Request): Promise<CallToolResult> {
    const { work, ...money } = await starter.start(request);
    if (declaresTasksExtension(context)) return tasks.create(context, { context: { id: work.details.id } });
    return reply({ ...stateOf(work), ...money });
  }

  server.registerTool(
    'research',
    {
      title: 'Research a question',
      description: `Researches one question on the web, and writes an answer with its sources. Use it where a few searches of your own would not do. Expect minutes and up to about a dollar; with deep, tens of minutes and several dollars.${pace} ${HOW_IT_GOES}`,
      inputSchema: z.strictObject({
        prompt: z.string().describe('The whole question. The researcher knows nothing else of your task.'),
        deep: z
          .boolean()
          .optional()
          .describe('Split it into questions, research each, and write one report.'),
        domains,
        attach: z
          .array(z.string())
          .optional()
          .describe(
            `Paths of text, PDF or image files to read, within: ${folders.join(', ') || 'no folder'}.`,
          ),
        ...shared,
      }),
      outputSchema,
      annotations,
    },
    async ({ maxCostUsd, check, attach = [], ...asked }, context) => {
      const attachments = await Promise.all(attach.map((path) => pathWithin(folders, path)));
      const changedAt = await Promise.all(attachments.map(async (path) => (await stat(path)).mtimeMs));
      const job = { ...asked, ...settings, ...(attachments.length > 0 && { attachments }) };
      return start(context, {
        key: JSON.stringify(['research', job, changedAt]),
        check,
        maxCostUsd,
        usualUsd: usualJobUsd,
        start: (longhaul, limitUsd) =>
          longhaul.start({ ...job, check, limits: { maxCostUsd: limitUsd } }, runOptions),
      });
    },
  );

  server.registerTool(
    'fill_table',
    {
      title: 'Fill a table',
      description: `Researches each row on the web, and gives a value with its evidence for each column. Use it to learn the same facts about many companies, products, places or papers. Expect up to about a dollar a row, and some minutes for every eight rows.${pace} ${HOW_IT_GOES}`,
      inputSchema: z.strictObject({
        rows: z
          .array(z.union([z.string(), z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]))]))
          .min(1)
          .max(MOST_ROWS)
          .describe(
            'Each is a name, or what you know of it, such as {"company": "Alder", "city": "Elmwick"}.',
          ),
        columns: z
          .record(z.string(), column)
          .describe('What to find, by column name, such as {"ceo": "Who is the chief executive?"}.'),
        prompt: z
          .string()
          .optional()
          .describe("What to ask of each row, with {{field}} for its fields. A plain row's is {{name}}."),
        domains,
        ...shared,
      }),
      outputSchema,
      annotations,
    },
    ({ maxCostUsd, check, rows, ...asked }, context) => {
      const jobs = rows.map((row) => {
        const fields = Object.entries(typeof row === 'string' ? { name: row } : row);
        const vars = Object.fromEntries(fields.map(([name, value]) => [name, String(value)]));
        return { ...asked, ...settings, check, vars, row: vars };
      });
      return start(context, {
        key: JSON.stringify(['fill_table', rows, asked]),
        check,
        maxCostUsd,
        usualUsd: () => Math.max(USUAL_JOB_USD, rows.length * USUAL_ROW_USD),
        start: (longhaul, budgetUsd) => longhaul.batch(jobs, { ...runOptions, budgetUsd }),
      });
    },
  );

  server.registerTool(
    'find_list',
    {
      title: 'Find a list',
      description: `Searches the web for things that fit a description, and lists each once, with its evidence. Use it when you do not know the names yet, and then give them to fill_table. It can miss some. Expect tens of minutes and several dollars.${pace} ${HOW_IT_GOES}`,
      inputSchema: z.strictObject({
        description: z.string().describe('What to list, such as "makers of sodium-ion cells".'),
        require: z.array(z.string()).optional().describe('What each item must also meet.'),
        limit: z.int().min(1).optional().describe('Stop at this many items.'),
        exclude: z.array(z.string()).optional().describe('Names that you have already.'),
        domains,
        ...shared,
      }),
      outputSchema,
      annotations,
    },
    ({ maxCostUsd, check, description, ...asked }, context) =>
      start(context, {
        key: JSON.stringify(['find_list', description, asked]),
        check,
        maxCostUsd,
        usualUsd: () => USUAL_JOB_USD,
        start: (longhaul, budgetUsd) =>
          longhaul.find(description, { ...asked, ...settings, ...runOptions, check, budgetUsd }),
      }),
  );
}

/** A job's default limit is half of the free budget, so that several can run at once, but at least one dollar. */
function usualJobUsd(freeUsd: number): number {
  return Math.min(USUAL_JOB_USD, Math.max(1, freeUsd / 2));
}
