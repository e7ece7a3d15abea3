/** Keeps a command from writing its results over the files that it reads. */
import { existsSync } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { LonghaulError } from '../../core/errors.js';
import { answerFiles, answerNames, FILES } from './file-names.js';
import { WrittenFiles } from './written-files.js';

export interface ComingResults {
  /** It writes a batch's files. A search for a list does so too, if it has columns. */
  hasTable?: boolean;
  hasList?: boolean;
  /** The keys of a batch's jobs, or a run's id. */
  keys: string[];
  compares?: boolean;
}

/** Refuses a command whose results would replace or move one of the files that it reads. */
export async function assertInputsStay(
  folder: string,
  inputs: Iterable<string>,
  results: ComingResults,
): Promise<void> {
  if (!existsSync(folder)) return;
  const inputsByFile = new Map<string | undefined, string>();
  for (const input of inputs) inputsByFile.set(await fileAt(input), input);
  inputsByFile.delete(undefined);
  if (inputsByFile.size === 0) return;

  for (const name of await namesTakenBy(results, folder)) {
    const input = inputsByFile.get(await fileAt(join(folder, name)));
    if (input !== undefined)
      throw new LonghaulError(
        `${input} is an input of this command, and the results in ${folder} would take its place. Choose another --out folder, or move the file.`,
      );
  }
}

/** The files that the results would replace, and those of an earlier batch, which they would move away. */
async function namesTakenBy(results: ComingResults, folder: string): Promise<string[]> {
  const { hasTable, hasList, keys, compares = false } = results;
  const names = [...answerNames(keys, compares).flatMap(answerFiles), FILES.page, FILES.results];
  if (compares) names.push(FILES.changes);
  if (hasList) names.push(FILES.listPage, FILES.listCsv, FILES.listWorkbook);
  if (!hasTable) return names;
  const ofBatches = (await WrittenFiles.read(folder)).all.filter(({ batch }) => batch !== undefined);
  return [...names, FILES.csv, FILES.workbook, ...ofBatches.map(({ name }) => name)];
}

/** Identifies a file, whichever path leads to it: through a link, or in other letter case. */
function fileAt(path: string): Promise<string | undefined> {
  return stat(path, { bigint: true }).then(
    ({ dev, ino }) => `${dev}:${ino}`,
    () => undefined,
  );
}
