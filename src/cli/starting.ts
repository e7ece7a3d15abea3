/** What `run`, `batch` and `schedule` do with their flags before they start anything. */
import { basename } from 'node:path';
import {
  checkOutputFolder,
  type ComingResults,
  readBatchFile,
  readJobFile,
  toolNamesIn,
} from '../client/input.js';
import { LonghaulError } from '../core/errors.js';
import { isMapping } from '../core/mapping.js';
import type { BatchJob, Job, RunOptions } from '../index.js';
import { given, type JobFlags, type ReadFlags, type StartFlags } from './flags.js';
import { say, warn } from './terminal.js';

export async function runOptionsOf(flags: StartFlags): Promise<RunOptions> {
  const { id, again, economy, taskQueue, demo, tools } = flags;
  if (demo && taskQueue !== undefined)
    throw new LonghaulError('--demo brings its own worker. Leave out --task-queue.');
  if (taskQueue !== undefined && (flags.mcp ?? flags.allowEnv)) {
    throw new LonghaulError('With --task-queue, give --mcp and --allow-env to `longhaul worker` instead.');
  }
  if (demo)
    say(
      'Demo: a simulator stands in for the API. Its content, sources and costs are made up, and no key is used.',
    );
  // Standing workers load their own tools, so the module only says which ones they must have.
  const toolNames = tools !== undefined && taskQueue !== undefined ? await toolNamesIn(tools) : undefined;
  return { id, again, economy, taskQueue, toolNames, toolsModule: tools, label: demo ? 'demo' : undefined };
}

/** Refuses an `--out` that cannot be written, or in which the results would take the place of one of the `inputs`. */
export async function checkOutFolder(
  { out, detach, taskQueue, file }: StartFlags & { out?: string },
  inputs: string[],
  results: ComingResults,
): Promise<void> {
  if (out === undefined) return;
  // Only a folder that a standing worker writes may be on another machine.
  const isLocal = !detach || taskQueue === undefined;
  await checkOutputFolder(out, { inputs: inputs.concat(file ?? []), results, isLocal });
}

/** Applies the flags to a job. A value of the wrong type is kept, so that the check of the job reports it. */
export function withFlags<J extends Job>(job: J, flags: JobFlags): J {
  const { model, preview, attach, domains, blockDomains, column, check, repair, deep, reviewPlan, tag } =
    flags;
  const { attachments = [], columns = {}, expect = {} } = job;
  const expected = given({ minWords: flags.minWords, minSources: flags.minSources });
  return {
    ...job,
    ...given({ model, tag, repair, preview: preview === false ? false : undefined }),
    // The file may name the checker's model.
    ...(check !== undefined && { check: check && (job.check || true) }),
    ...(deep && { deep: job.deep || true }),
    ...(reviewPlan && { deep: { ...(job.deep !== true && job.deep), reviewPlan } }),
    ...(attach && Array.isArray(attachments) && { attachments: [...attachments, ...attach] }),
    ...(column && isMapping(columns) && { columns: { ...columns, ...column } }),
    ...(Object.keys(expected).length > 0 && isMapping(expect) && { expect: { ...expect, ...expected } }),
    ...((domains ?? blockDomains) && { domains, blockDomains }),
  };
}

export async function readJob(path: string | undefined): Promise<Job> {
  return path === undefined ? {} : readJobFile(path);
}

export async function readBatchJobs(
  path: string,
  flags: ReadFlags,
  defaults: Job = {},
): Promise<{ jobs: BatchJob[]; title: string }> {
  const { attach, column, ...others } = flags;
  const { domains, blockDomains, deep } = flags;
  const jobs = await readBatchFile(path, {
    // These flags ask for the web, which the jobs of a folder do not have otherwise.
    defaults: withFlags({ ...defaults, ...(await readJob(flags.file)) }, { domains, blockDomains, deep }),
    columns: column,
    attach,
    template: flags.template,
    key: flags.key,
    warn,
    inform: say,
  });
  return { jobs: jobs.map((job) => withFlags(job, others)), title: basename(path) };
}
