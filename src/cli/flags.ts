/** The flags that several commands share, and the library's options that they stand for. */
import { type Command, Option } from 'commander';
import type { ColumnSettings } from '../core/job/columns.js';
import type { BatchSettingOptions, LimitOptions, WorkerSetup } from '../index.js';
import { columns, commaList, duration, filled, path, paths, positive, whole } from './flag-values.js';

export interface LimitFlags {
  maxContinuations?: number;
  wallBudget?: string;
  maxCost?: number;
  maxTotalTokens?: number;
}

export interface ToolFlags {
  tools?: string;
  mcp?: string;
  allowEnv?: string[];
}

export interface FollowFlags {
  taskQueue?: string;
  detach?: boolean;
  json?: boolean;
  text?: boolean;
}

export interface JobFlags extends LimitFlags {
  file?: string;
  model?: string;
  attach?: string[];
  domains?: string[];
  blockDomains?: string[];
  column?: Record<string, ColumnSettings>;
  minWords?: number;
  minSources?: number;
  check?: boolean;
  repair?: boolean;
  deep?: boolean;
  reviewPlan?: boolean;
  tag?: string;
  economy?: boolean;
  preview?: boolean;
}

/** How a batch file becomes jobs. */
export interface ReadFlags extends JobFlags {
  template?: string;
  key?: string;
}

export interface StartFlags extends JobFlags, ToolFlags, FollowFlags {
  id?: string;
  again?: boolean;
  demo?: boolean;
}

export interface BatchFlags {
  /** False is `--no-budget`. */
  budget?: number | false;
  concurrency?: number;
  out?: string;
  webhook?: string | false;
  /** False is `--no-since`. */
  since?: string | false;
  /** False is `--no-max-age`. */
  maxAge?: string | false;
}

/** The end of an option's help. A command that goes on with earlier work keeps the settings of that work. */
const byDefault = (value: string, continuesWork: boolean): string =>
  `(default: ${continuesWork ? 'as it was' : value})`;

export function withLimits(command: Command, { continuesWork = false } = {}): Command {
  return command
    .option(
      '--max-continuations <n>',
      `stop a job after this many responses beyond the first ${byDefault('50', continuesWork)}`,
      whole(0),
    )
    .option(
      '--wall-budget <duration>',
      `the time limit of a job: 90s, 20m, 1h ${byDefault('1h; 48h with --economy', continuesWork)}`,
      duration,
    )
    .option(
      '--max-cost <usd>',
      `stop a job once it has spent this many dollars ${byDefault('5', continuesWork)}`,
      positive,
    )
    .option('--max-total-tokens <n>', 'stop a job once it has used this many tokens', whole(1));
}

export function withTools(command: Command): Command {
  return command
    .option(
      '--tools <module>',
      'a JavaScript or TypeScript module that default-exports an array of tools',
      path,
    )
    .option('--mcp <file>', 'a JSON file with mcpServers', path)
    .option(
      '--allow-env <names>',
      'environment variables that jobs may use as ${NAME}, separated by commas',
      commaList,
    );
}

export function withPreview(command: Command): Command {
  return command.option(
    '--preview',
    'show prompts and previews in the Temporal UI, even if others log in to this machine',
  );
}

export function withFollowing(command: Command): Command {
  return withPreview(command)
    .option('--task-queue <queue>', 'send the work to `longhaul worker` processes on this queue', filled)
    .option('--detach', 'print the id and exit; the work goes on in the background, and `wait` collects it')
    .option('--json', 'print the result as one JSON object');
}

export function withText(command: Command): Command {
  return command.addOption(
    new Option('--text', 'print the bare answer, with no references or sources').conflicts([
      'json',
      'detach',
    ]),
  );
}

export function withJob(command: Command, fileHelp: string): Command {
  return withResearch(command)
    .option('--file <job>', fileHelp, filled)
    .option('--attach <file>', 'give the model a text, PDF or image file; repeat it for more', paths)
    .option('--deep', 'split the task into questions, research each, and write one report')
    .option('--review-plan', 'with --deep: show the plan, and wait for approve or deny')
    .option('--min-words <n>', 'an answer with fewer words does not count as complete', whole(0))
    .option('--min-sources <n>', 'nor does one that cites fewer sources', whole(0));
}

/** The settings that a job and the search for a list share. */
export function withResearch(command: Command): Command {
  return withLimits(
    command
      .option('--model <model>', 'the model (default: claude-sonnet-5-6)')
      .option('--domains <a,b>', 'search and fetch only these sites', commaList)
      .option('--block-domains <a,b>', 'never search or fetch these sites', commaList),
  )
    .option(
      '--column <name: question>',
      'a value to find, with its evidence; repeat it for more. Add a type as in "staff (number): …": number, boolean, date or a|b|c',
      columns,
    )
    .option('--check', 'check each cited claim against its source')
    .option('--repair', 'research once more each cell that is empty, in doubt, contradicted or unsupported')
    .option(
      '--tag <tag>',
      "keep this work apart from other teams', and count its cost under this name",
      filled,
    )
    .option('--economy', 'use the Message Batches API: half the token price, and slow')
    .option('--no-preview', 'keep the prompt, queries and text previews out of Temporal and the id');
}

export function withStart(command: Command): Command {
  return withFollowing(
    withTools(command)
      .option('--id <id>', 'choose the id; one id always means the same job')
      .option('--again', 'start over, even if the same command ran in the last 12 hours')
      .option('--demo', 'run against a built-in simulator, with made-up content and no key'),
  );
}

export function withBatch(command: Command, { continuesWork = false } = {}): Command {
  return command
    .option('--budget <usd>', 'the most dollars that all jobs may spend together', positive)
    .option(
      '--concurrency <n>',
      `jobs at a time ${byDefault('8; 500 with --economy', continuesWork)}`,
      whole(1),
    )
    .option('--out <dir>', 'write the report and the answers here', path)
    .option('--webhook <url>', 'POST a summary here at the end; ${NAME} reads a variable on the worker');
}

/** For a command that goes on with a run or a batch. */
export function withNewLimits(command: Command): Command {
  return withLimits(withBatch(command, { continuesWork: true }), { continuesWork: true });
}

export function limitsOf({
  maxContinuations,
  wallBudget,
  maxCost,
  maxTotalTokens,
}: LimitFlags): LimitOptions {
  return given({ maxContinuations, wallBudget, maxCostUsd: maxCost, maxTotalTokens });
}

export function batchTermsOf(flags: BatchFlags & LimitFlags & { economy?: boolean }): BatchSettingOptions {
  const { budget, concurrency, out, webhook, economy } = flags;
  return {
    concurrency,
    out,
    economy,
    limits: limitsOf(flags),
    budgetUsd: budget === false ? null : budget,
    webhook: webhook === false ? null : webhook,
  };
}

/** A command that follows the work writes the folder itself, on its own machine. After `--detach`, the worker does. */
export function outOf({
  out,
  detach,
}: {
  out?: string;
  detach?: boolean;
}): Pick<BatchSettingOptions, 'out' | 'clientOut'> {
  return detach ? { out } : { out: undefined, clientOut: out };
}

export function setupOf({ tools, mcp, allowEnv, demo }: ToolFlags & { demo?: boolean }): WorkerSetup {
  return given({ toolsModule: tools, mcpConfig: mcp, allowEnv, demo });
}

/** Without the fields that are undefined, so that spreading it overrides only what the user gave. */
export function given<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}

export function withBatchFile(command: Command): Command {
  return withJob(
    withBatch(command)
      .option('--template <prompt>', 'the prompt of every job, with {{column}} and {{date}} filled in')
      .option(
        '--key <column>',
        'the column that names each row, so that it is still known after you edit the file',
        filled,
      )
      .option(
        '--since <id|last>',
        'say what changed since that batch, or the last one; without --max-age, every job is researched again',
        filled,
      )
      .option(
        '--max-age <duration>',
        'reuse answers younger than this, such as 30d, and buy the rest, oldest first (default: 12h)',
        filled,
      ),
    'a job file whose settings every job starts from',
  );
}
