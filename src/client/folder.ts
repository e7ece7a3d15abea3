/** What the handles of runs and of batches do with an output folder. */
import { resolve } from 'node:path';
import type { Context } from '../lifecycle/context.js';
import { deliverHere, writeResults } from '../lifecycle/delivery.js';
import { distinctFileNames } from '../render/folder/file-names.js';
import type { Log } from '../store/store.js';
import type { WrittenReport } from '../render/folder/output-folder.js';

export interface FolderWriter {
  /** Writes `report.html`, `results.jsonl`, the answers and their files, and for a batch its sheets. Returns the page's path. */
  report(folder: string): Promise<string>;
  /** @internal Writes the folder of a command that follows the work, before any webhook is called. */
  deliver(folder: string, ended: Promise<unknown>, query?: { withCells?: boolean }): Promise<WrittenReport>;
}

export function folderWriter(context: Context, log: Log): FolderWriter {
  return {
    report: async (folder) =>
      sayWhatMoved(context, await writeResults(context, await log.sync(), folder)).page,
    deliver: async (folder, ended, query) =>
      sayWhatMoved(context, await deliverHere(context, log, folder, { ...query, ended })),
  };
}

export function sayWhatMoved(context: Context, report: WrittenReport): WrittenReport {
  context.sayNotes(report.moved);
  return report;
}

/** Where `longhaul report` writes if it is given no folder. */
export function usualReportFolder(id: string): string {
  return resolve(...distinctFileNames([`report-${id}`]));
}
