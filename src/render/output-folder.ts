/** Writes results into a folder of the user's, one job at a time. */
import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { RunResult } from '../core/result.js';
import { visibleJson } from '../core/text.js';
import { joinPassages } from '../core/transcript.js';
import type { Digest } from './digest.js';
import { distinctFileNames } from './file-names.js';
import { evidenceMarkdown } from './markdown.js';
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
    const { writePage } = await import('./html/page.js');
    const page = join(folder, 'report.html');
    const digest = await streamWhole(join(folder, 'results.jsonl'), (appendResult) =>
      writePage({ ...report, readJobs: () => savingEachJob(report, folder, appendResult) }, page),
    );
    return { page, digest };
  });
}

async function* savingEachJob(
  report: Report,
  folder: string,
  appendResult: Append,
): AsyncGenerator<ReportJob> {
  const names = distinctFileNames(report.jobs.map(({ key }) => key)).values();
  for await (const job of report.readJobs()) {
    const { title, details, ...line } = job;
    const name = names.next().value ?? job.id;
    await writeAnswer(folder, name, details?.result);
    const files = details?.result?.files ?? [];
    if (files.length > 0)
      await exportFiles(files, (file) => report.readFile(job.id, file), join(folder, 'files', name));
    await appendResult(`${visibleJson({ ...line, ...details?.result })}\n`);
    yield job;
  }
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

  if (result?.status === 'completed') await write(whole, result.markdown, evidenceMarkdown(result));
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
