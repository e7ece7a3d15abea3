/** What users hand in as files and flags. Each parser is loaded on use, so that a command which needs none starts fast. */
import { access, constants } from 'node:fs/promises';
import type { BatchJob, Job } from '../core/job/job.js';
import type { readBatchFile as readBatch } from '../jobs/files/batch-file.js';
import type { ComingResults } from '../render/folder/inputs.js';

export type { ComingResults };
export { DURATION_HINT, isDuration } from '../jobs/duration.js';

export async function readJobFile(path: string): Promise<Job> {
  return (await import('../jobs/files/job-file.js')).readJobFile(path);
}

export async function readStandardInput(): Promise<string> {
  return (await import('../jobs/files/text-file.js')).readStandardInput();
}

export async function readFirstColumn(path: string): Promise<string[]> {
  return (await import('../jobs/files/first-column.js')).readFirstColumn(path);
}

export async function readBatchFile(...args: Parameters<typeof readBatch>): Promise<BatchJob[]> {
  return (await import('../jobs/files/batch-file.js')).readBatchFile(...args);
}

/** Throws what is wrong with a job, as a fault of the file that it came from. */
export async function checkJobOf(file: string, job: Job): Promise<void> {
  (await import('../jobs/schema.js')).checkJob(job, file);
}

export async function toolNamesIn(module: string): Promise<string[]> {
  const tools = await (await import('../tools/load.js')).loadTools(module);
  return tools.map(({ name }) => name);
}

/** Refuses an output folder in which the results would take the place of an input. It is created if it `isLocal`. */
export async function checkOutputFolder(
  folder: string,
  { inputs, results, isLocal }: { inputs: string[]; results: ComingResults; isLocal: boolean },
): Promise<void> {
  const [{ assertInputsStay }, { writingTo }] = await Promise.all([
    import('../render/folder/inputs.js'),
    import('../render/folder/user-folder.js'),
  ]);
  await assertInputsStay(folder, new Set(inputs), results);
  if (isLocal) await writingTo(folder, () => access(folder, constants.W_OK));
}
