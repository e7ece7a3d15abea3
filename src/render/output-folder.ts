/** Writes results into a folder of the user's, one job at a time. */
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { RunResult } from '../core/job/result.js';
import { visibleJson } from '../core/text.js';
import { joinPassages } from '../core/conversation/transcript.js';
import { CHANGES, CHANGES_HEADING, ChangesFile } from './changes-file.js';
import type { Digest } from './digest.js';
import { distinctFileNames } from './file-names.js';
import type { JobFile } from './job-file.js';
import { cellsMarkdown, evidenceMarkdown } from './markdown.js';
import { printable } from './printable.js';
import type { Report, ReportJob } from './report.js';
import { type Append, streamWhole, writeWhole } from './whole-file.js';

/** Returns the path of the page. */
export async function exportReport(report: Report, folder: string): Promise<string> {
  return (await writeOutputFolder(report, folder)).page;
}

/** Reads each job once. The digest serves whatever else has to describe the batch. */
export function writeOutputFolder(report: Report, folder: string): Promise<{ page: string; digest: Digest }> {
  return writingTo(folder, async () => {
    // Every worker loads this file, and few ever render a page.
    const [{ writePage }, { SheetFiles }] = await Promise.all([
      import('./html/page.js'),
      import('./sheet/files.js'),
    ]);
    const page = join(folder, 'report.html');
    const files: JobFile[] = [];
    if (report.layout) files.push(new SheetFiles(report.layout, folder));
    if (report.compared) files.push(new ChangesFile(report, folder));
    try {
      const digest = await streamWhole(join(folder, 'results.jsonl'), (appendResult) =>
        writePage(report, page, savingEachJob(report, folder, appendResult, files)),
      );
      for (const file of files) await file.finish();
      if (report.layout && !report.compared) await retireChanges(report, folder);
      return { page, digest };
    } finally {
      for (const file of files) await file.close();
    }
  });
}

async function* savingEachJob(
  report: Report,
  folder: string,
  appendResult: Append,
  others: JobFile[],
): AsyncGenerator<ReportJob> {
  const keys = report.jobs.map(({ key }) => key);
  // A job called "changes" must not take the name of changes.md.
  const names = (
    report.compared ? distinctFileNames([CHANGES, ...keys]).slice(1) : distinctFileNames(keys)
  ).values();
  for await (const job of report.readJobs()) {
    const { title, details, row, comparison, ...line } = job;
    const name = names.next().value ?? job.id;
    await writeAnswer(folder, name, details?.result);
    const files = details?.result?.files ?? [];
    if (files.length > 0)
      await exportFiles(files, (file) => report.readFile(job.id, file), join(folder, 'files', name));
    const change = comparison && {
      kind: comparison.kind,
      summary: comparison.summary,
      since: comparison.since,
    };
    await appendResult(`${visibleJson({ ...line, change, ...details?.result })}\n`);
    for (const file of others) await file.add(job, `${name}.md`);
    yield job;
  }
}

/** An earlier batch's changes must not pass for those of one that compared nothing. */
async function retireChanges({ jobs }: Report, folder: string): Promise<void> {
  const path = join(folder, `${CHANGES}.md`);
  const isAnswer = jobs.some(({ key }) => key.toLowerCase() === CHANGES);
  if (!isAnswer && existsSync(path) && (await readFile(path, 'utf8')).startsWith(CHANGES_HEADING))
    await moveAside(path, join(folder, 'earlier'), CHANGES);
}

/** Writes the files that a run's code produced, under names that cannot leave the folder. Returns their paths. */
export async function exportFiles(
  files: { name: string }[],
  read: (index: number) => Promise<Buffer>,
  folder: string,
): Promise<string[]> {
  const paths = distinctFileNames(files.map(({ name }) => name)).map((name) => join(folder, name));
  return writingTo(folder, async () => {
    for (const [index, path] of paths.entries()) await writeWhole(path, await read(index));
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
  const write = (path: string, ...parts: string[]): Promise<void> =>
    writeWhole(path, `${printable(joinPassages(parts))}\n`);

  if (result?.status === 'completed')
    await write(whole, result.markdown, cellsMarkdown(result), evidenceMarkdown(result));
  else if (existsSync(whole)) await moveAside(whole, join(folder, 'earlier'), name);

  if (result && 'partial' in result) {
    const kind = result.writeUp ? 'a write-up of what the run had found, not' : 'not';
    const banner = `> Unfinished (${result.status}). This is ${kind} a whole answer.`;
    await write(partial, banner, result.partialMarkdown, evidenceMarkdown(result));
  } else {
    await rm(partial, { force: true });
  }
}

/** It is another night's answer, or the user's own file: not to be lost, and not to pass for this job's. */
async function moveAside(path: string, folder: string, name: string): Promise<void> {
  await mkdir(folder, { recursive: true });
  let target = join(folder, `${name}.md`);
  for (let number = 2; existsSync(target); number++) target = join(folder, `${name}.${number}.md`);
  await rename(path, target);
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
