import { LonghaulError, messageOf } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import { looseName, placeholdersIn, variablesIn } from '../batch.js';
import {
  adviceOnNearSetting,
  nearSettingProblem,
  type Setting,
  settingNamed,
  unusedWarning,
} from './columns.js';
import type { Listing, Reading } from './listing.js';
import { type Row, splitTable, type Table } from './rows.js';
import { errorAt, placeOf } from './text-file.js';

interface Column {
  title: string;
  name: string;
  setting: Setting | undefined;
}

/** CSV or TSV: a header, then one job a row. */
export function readTable(text: string, reading: Reading): Listing {
  const table = splitTable(text, reading.path, headerTest(reading));
  if (!table) throw noHeader(text, reading);
  return listTable(table, reading);
}

/** A header names the prompt, or one of the template's variables. */
export function headerTest({ template }: Reading): (cells: string[]) => boolean {
  const wanted = variablesIn(template ?? '').map(looseName);
  const marksHeader = (cell: string): boolean =>
    looseName(cell) === 'prompt' ||
    wanted.includes(looseName(cell)) ||
    (template !== undefined && wanted.length === 0 && settingNamed(cell) !== undefined);
  return (cells) => cells.some(marksHeader);
}

export function listTable(table: Table, reading: Reading): Listing {
  const { path, template } = reading;
  const columns = columnsOf(table.header, table.rows, reading);
  const hasVariables = template !== undefined || columns.some(({ name, setting }) => name && !setting);
  return {
    entries: table.rows.map((row) => {
      const job = settingsOf(row, columns, path);
      const prompts = `${template ?? ''}\n${typeof job.prompt === 'string' ? job.prompt : ''}`;
      const isTemplated = hasVariables && placeholdersIn(prompts).length > 0;
      return {
        line: row.line,
        item: isTemplated ? { ...job, vars: varsOf(row, columns, prompts) } : job,
        cells: columns.flatMap(({ title }, index): [string, string][] =>
          title ? [[title, row.cells[index] ?? '']] : [],
        ),
      };
    }),
  };
}

export function noHeader(text: string, { path, template }: Reading): LonghaulError {
  if (text.trim() === '') return new LonghaulError(`${path} is empty.`);
  const [variable] = variablesIn(template ?? '');
  const advice =
    variable === undefined
      ? 'a "prompt" column. Add one, or make prompts from the columns with --template "… {{column}} …"'
      : `a column for the template's {{${variable}}}`;
  return new LonghaulError(`${path} begins "${excerpt(text, 60)}", and has no header with ${advice}.`);
}

function columnsOf(header: Row, rows: Row[], { path, template = '', key, warn }: Reading): Column[] {
  const promptIndex = header.cells.findIndex((title) => looseName(title) === 'prompt');
  const prompts = [template, ...rows.map(({ cells }) => cells[promptIndex] ?? '')];
  const variables = new Set(prompts.flatMap(placeholdersIn).map(looseName));
  const taken = new Set<string>();
  const unused: string[] = [];

  const columns = header.cells.map((title, index): Column => {
    const name = title.startsWith('#') ? '' : looseName(title);
    if (name === '') return { title, name, setting: undefined };
    // In a table of cars, the {{model}} of the prompt is not a Claude model.
    const isVariable = variables.has(name) && name !== 'id' && name !== 'prompt';
    const setting = isVariable ? undefined : settingNamed(title);
    if (isVariable || setting) {
      if (taken.has(setting?.key ?? name))
        throw errorAt(path, header.line, `the column "${title}" appears twice`);
      taken.add(setting?.key ?? name);
    } else if (name !== looseName(key ?? '') && rows.some(({ cells }) => cells[index])) {
      const advice = adviceOnNearSetting(title);
      if (advice) throw errorAt(path, header.line, nearSettingProblem('column', title, advice));
      unused.push(title);
    }
    return { title, name, setting };
  });

  const missing = variablesIn(template).find(
    (name) => !columns.some((column) => column.name === looseName(name)),
  );
  if (missing !== undefined) {
    const problem = `no column matches the template's {{${missing}}}. The columns are ${header.cells.join(', ')}`;
    throw errorAt(path, header.line, problem);
  }
  if (unused.length > 0) warn(unusedWarning(placeOf(path, header.line), unused));
  return columns;
}

function settingsOf({ line, cells }: Row, columns: Column[], path: string): Record<string, unknown> {
  const job: Record<string, unknown> = {};
  const limits: Record<string, unknown> = {};
  for (const [index, cell] of cells.entries()) {
    const column = columns[index];
    if (cell === '') continue;
    // A data frame's row numbers come first, without a title.
    if (!column || (column.title === '' && index > 0)) {
      const problem = `"${excerpt(cell, 40)}" is under no column. Put quotes around a cell that holds the separator`;
      throw errorAt(path, line, problem);
    }
    const { setting, title } = column;
    try {
      if (setting) (setting.isLimit ? limits : job)[setting.key] = setting.read(cell);
    } catch (error) {
      throw errorAt(path, line, `${title} "${cell}" ${messageOf(error)}`);
    }
  }
  return Object.keys(limits).length > 0 ? { ...job, limits } : job;
}

function varsOf({ cells }: Row, columns: Column[], prompts: string): Record<string, string> {
  const used = placeholdersIn(prompts).map(looseName);
  return Object.fromEntries(
    columns.flatMap(({ name }, index) => (cells[index] && used.includes(name) ? [[name, cells[index]]] : [])),
  );
}
