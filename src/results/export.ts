/** Writes results into a folder of the user's. */
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { RunResult } from '../core/result.js';
import { distinctFileNames } from '../report/file-names.js';
import type { Report } from '../report/report.js';
import type { Store } from '../store/store.js';

/** Returns the path of the page. */
export function exportReport(store: Store, report: Report, folder: string): Promise<string> {
  return writingTo(folder, async () => {
    const names = distinctFileNames(report.jobs.map(({ key }) => key));
    for (const [index, { id, details }] of report.jobs.entries()) {
      const name = names[index] ?? id;
      await writeAnswer(folder, name, details?.result);
      if (details?.result?.files.length) await exportFiles(store, id, join(folder, 'files', name));
    }
    const lines = report.jobs.map(
      ({ title, details, ...job }) => `${JSON.stringify({ ...job, ...details?.result })}\n`,
    );
    await writeFile(join(folder, 'results.jsonl'), lines);
    // Every worker loads this file, and few ever render a page.
    const { renderReport } = await import('../report/html/page.js');
    const page = join(folder, 'report.html');
    await writeFile(page, renderReport(report));
    return page;
  });
}

/** Writes the files that a run's code produced, under names that cannot leave the folder. Returns their paths. */
export async function exportFiles(store: Store, id: string, folder: string): Promise<string[]> {
  const { files } = (await store.run(id).sync()).state;
  const paths = distinctFileNames(files.map(({ name }) => name)).map((name) => join(folder, name));
  return writingTo(folder, async () => {
    for (const [index, { fileId, name }] of files.entries()) {
      const content = await store.storage.read(store.fileKey(id, fileId));
      if (!content) throw new Error(`${name} is missing from the store`);
      await writeFile(paths[index] ?? '', content);
    }
    return paths;
  });
}

/** A job has one of the two files, never a stale other. */
async function writeAnswer(
  folder: string,
  name: string,
  result: RunResult | null | undefined,
): Promise<void> {
  const [whole, partial] = [join(folder, `${name}.md`), join(folder, `${name}.partial.md`)];
  if (result?.status === 'completed') {
    await writeFile(whole, `${result.markdown}\n`);
  } else if (existsSync(whole)) {
    // It is another night's answer, or the user's own file: not to be lost, and not to pass for this job's.
    await mkdir(join(folder, 'earlier'), { recursive: true });
    await rename(whole, join(folder, 'earlier', `${name}.md`));
  }
  if (result && 'partial' in result) {
    const banner = `> Unfinished (${result.status}). This is not a whole answer.`;
    await writeFile(partial, `${banner}\n\n${result.partialMarkdown}\n`);
  } else {
    await rm(partial, { force: true });
  }
}

export async function writingTo<T>(folder: string, write: () => Promise<T>): Promise<T> {
  try {
    await mkdir(folder, { recursive: true });
    return await write();
  } catch (cause) {
    if (cause instanceof LonghaulError) throw cause;
    throw new LonghaulError(`Cannot write to ${folder}: ${messageOf(cause)}. Choose another folder.`, {
      cause,
    });
  }
}
