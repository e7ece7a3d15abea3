/** Writes results into a folder of the user's. */
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { RunResult } from '../core/result.js';
import { distinctFileNames } from './file-names.js';
import { readWhole, type Report } from './report.js';

/** Returns the path of the page. */
export function exportReport(source: Report, folder: string): Promise<string> {
  return writingTo(folder, async () => {
    const report = await readWhole(source);
    const names = distinctFileNames(report.jobs.map(({ key }) => key));
    for (const [index, { id, details }] of report.jobs.entries()) {
      const name = names[index] ?? id;
      await writeAnswer(folder, name, details?.result);
      const files = details?.result?.files ?? [];
      if (files.length > 0)
        await exportFiles(files, (file) => report.readFile(id, file), join(folder, 'files', name));
    }
    const lines = report.jobs.map(
      ({ title, details, vars, ...job }) => `${JSON.stringify({ ...job, ...details?.result })}\n`,
    );
    await writeFile(join(folder, 'results.jsonl'), lines);
    // Every worker loads this file, and few ever render a page.
    const { renderReport } = await import('./html/page.js');
    const page = join(folder, 'report.html');
    await writeFile(page, renderReport(report));
    return page;
  });
}

/** Writes the files that a run's code produced, under names that cannot leave the folder. Returns their paths. */
export async function exportFiles(
  files: { name: string }[],
  read: (index: number) => Promise<Buffer>,
  folder: string,
): Promise<string[]> {
  const paths = distinctFileNames(files.map(({ name }) => name)).map((name) => join(folder, name));
  return writingTo(folder, async () => {
    for (const [index, path] of paths.entries()) await writeFile(path, await read(index));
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
