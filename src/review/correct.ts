/** `correct`: makes the edits in a sheet corrections of the batch's series. */
import { dirname, resolve } from 'node:path';
import type { CorrectionsResult } from '../core/job/corrections.js';
import type { Note } from '../core/job/notes.js';
import type { Context } from '../lifecycle/context.js';
import { refreshFolder } from '../lifecycle/delivery.js';
import { batchShownIn } from '../render/folder/output-folder.js';
import { sha256Of } from '../render/folder/written-files.js';
import { correctionsOf } from '../store/corrections.js';
import type { BatchLog } from '../store/store.js';
import { readBatchTable } from './batch-table.js';
import { editsIn, type FoundEdits } from './edits.js';
import { ReturnedSheet } from './returned-sheet.js';

export async function correct(context: Context, batch: BatchLog, path: string): Promise<CorrectionsResult> {
  const file = resolve(path);
  const sheet = await ReturnedSheet.read(path, await readBatchTable(context, batch));
  const log = await correctionsOf(context.store, batch.state);
  let found: FoundEdits = { edits: [], outdated: 0, keptCorrections: 0 };
  // One record holds all the edits, so that none is applied without the others.
  await log.append((stored) => {
    found = editsIn(sheet, stored);
    const edits = found.edits.map(({ edit }) => edit);
    return edits.length > 0 ? { type: 'edits', batch: batch.state.id, edits } : undefined;
  });

  const { edits, outdated, keptCorrections } = found;
  const notes: Note[] = sheet.notes;
  if (outdated > 0) notes.push({ kind: 'sheet_outdated', path, cells: outdated });
  if (keptCorrections > 0)
    notes.push({ kind: 'sheet_lacks_corrections', path, batch: batch.state.id, cells: keptCorrections });
  const read = await sha256Of(file);
  // The folders are written even without a new edit, in case an earlier command was killed before it wrote them.
  for (const folder of log.length > 0 ? await foldersOf(batch, file) : []) {
    for (const note of (await refreshFolder(context, batch, folder))?.moved ?? []) {
      // The sheet that was just read needs no offer to correct from it.
      if (note.kind !== 'sheet_kept' || (await sha256Of(note.path)) !== read) notes.push(note);
    }
  }
  context.sayNotes(notes);
  return {
    corrections: edits.map(({ key, before, edit }) => ({
      key,
      column: edit.column.name,
      was: before,
      value: edit.value,
    })),
  };
}

/** The batch's own folder, and the one that the sheet is in, if `report` wrote the batch there. */
async function foldersOf({ state }: BatchLog, file: string): Promise<Set<string>> {
  const own = state.plan.clientOut ?? state.plan.out;
  const folders = new Set(own === null ? [] : [resolve(own)]);
  if ((await batchShownIn(dirname(file))) === state.id) folders.add(dirname(file));
  return folders;
}
