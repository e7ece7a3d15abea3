/** Writes results into a folder of the user's, one job at a time. */
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { joinPassages } from '../../core/conversation/transcript.js';
import type { DeliveryNote } from '../../core/job/notes.js';
import { visibleJson } from '../../core/text.js';
import { ChangesFile } from './changes-file.js';
import type { DigestedReport } from '../digest.js';
import { answerFiles, answerNames, distinctFileNames, FILES } from './file-names.js';
import { cellsMarkdown, evidenceMarkdown } from '../markdown/answer.js';
import { printable } from '../printable.js';
import type { JobFile, Report } from '../report.js';
import { completedResultOf, ownCellsOf, type ReportJob } from '../report-job.js';
import { lastAnswerLine } from '../trouble.js';
import { UserFolder } from './user-folder.js';
import type { Append } from './whole-file.js';
import { WrittenFiles } from './written-files.js';

/** A report that has been written. Its digest is kept for the CLI and the webhook, so that they read no job again. */
export interface WrittenReport extends DigestedReport {
  /** The path of the page. */
  page: string;
  /** Which files were in the way, and where they are now. */
  moved: DeliveryNote[];
}

/** Reads each job once. */
export function writeOutputFolder(report: Report, path: string): Promise<WrittenReport> {
  const batch = report.kind === 'batch' ? report.id : undefined;
  return UserFolder.use(path, (folder) => writeReport(report, folder), batch);
}

async function writeReport(report: Report, folder: UserFolder): Promise<WrittenReport> {
  // Every worker loads this file, and few ever render a page.
  const [{ writePage }, { SheetFiles }, { ListFiles }] = await Promise.all([
    import('../html/page.js'),
    import('../sheet/files.js'),
    import('../sheet/list-files.js'),
  ]);
  const list = new ListFiles(folder);
  const files: JobFile[] = [list];
  if (report.layout) files.push(new SheetFiles(report, report.layout, folder));
  if (report.compared) files.push(new ChangesFile(report, folder));
  try {
    const read = await folder.stream(FILES.results, (appendResult) =>
      writePage(report, folder, jobSaver(report, folder, appendResult, files)),
    );
    for (const file of files) await file.finish(read);
    if (list.isFound) await folder.write(FILES.listPage, await readFile(join(folder.path, FILES.page)));
    // Files of other single runs stay, because they are named after their ids and can share a folder.
    if (report.kind === 'batch') await folder.retireEarlierBatches();
    return { ...read, page: join(folder.path, FILES.page), moved: folder.notes };
  } finally {
    for (const file of files) await file.close?.();
  }
}

function jobSaver(
  report: Report,
  folder: UserFolder,
  appendResult: Append,
  others: JobFile[],
): (job: ReportJob) => Promise<void> {
  const keys = report.jobs.map(({ key }) => key);
  const names = answerNames(keys, report.compared !== undefined).values();
  return async (job) => {
    const {
      title,
      details,
      row,
      comparison,
      lastResult,
      rowName,
      namingCell,
      readEarlier,
      repairCommand,
      ...line
    } = job;
    const name = names.next().value ?? job.id;
    await writeAnswer(folder, name, job);
    const files = details?.result?.files ?? [];
    await writeFiles(folder, `files/${name}/`, files, (index) => report.readFile(job.id, index));
    const change = comparison && {
      kind: comparison.kind,
      summary: comparison.summary,
      since: comparison.since,
    };
    // A sheet cuts a very long cell, and points here for the rest.
    const ownCells =
      report.layout && Object.fromEntries(ownCellsOf({ ...job, title: details?.prompt ?? title }));
    const last = lastResult && {
      answer: lastResult.answer,
      cells: lastResult.cells,
      output: lastResult.output,
    };
    await appendResult(`${visibleJson({ ...line, row: ownCells, change, ...last, ...details?.result })}\n`);
    for (const file of others) await file.add(job, `${name}.md`);
  };
}

/** Writes the files that a run's code produced, under names that cannot leave the folder. Returns those names. */
export async function writeFiles(
  folder: UserFolder,
  prefix: string,
  files: { name: string }[],
  read: (index: number) => Promise<Buffer>,
): Promise<string[]> {
  const names = distinctFileNames(files.map(({ name }) => name)).map((name) => prefix + name);
  for (const [index, name] of names.entries()) await folder.write(name, await read(index));
  return names;
}

/**
 * Writes a job's Markdown files. An earlier answer is kept only if the row still shows it, and then has its date on
 * top.
 */
async function writeAnswer(folder: UserFolder, name: string, job: ReportJob): Promise<void> {
  const [result, shown] = [job.details?.result, completedResultOf(job)];
  const [whole, partial] = answerFiles(name);
  const write = (file: string, ...parts: string[]): Promise<void> =>
    folder.write(file, `${printable(joinPassages(parts))}\n`);

  const dateline = job.lastAnswer ? `> ${lastAnswerLine(job)}` : '';
  if (shown) await write(whole, dateline, shown.markdown, cellsMarkdown(shown), evidenceMarkdown(shown));
  else await folder.retire(whole);

  if (result && 'partial' in result) {
    const kind = result.writeUp ? 'a write-up of what the run had found, not' : 'not';
    const banner = `> Unfinished (${result.status}). This is ${kind} a whole answer.`;
    await write(partial, banner, result.partialMarkdown, evidenceMarkdown(result));
  } else {
    await folder.remove(partial);
  }
}

/** The batch whose results a folder now shows, if that is known. */
export async function batchShownIn(folder: string): Promise<string | undefined> {
  return (await WrittenFiles.read(folder)).newest(FILES.results)?.batch;
}
