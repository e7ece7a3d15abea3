/** A table as a batch: a header, then one job a row. */
import { messageOf } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import { looseName, placeholdersIn, variablesIn } from '../template.js';
import {
  adviceOnNearSetting,
  nearSettingProblem,
  quotedList,
  type Setting,
  settingNamed,
  unusedWarning,
} from './settings.js';
import type { Row, Table } from './grid.js';
import { listedRows } from './left-out.js';
import type { Listing, ReadRequest } from './listing.js';
import { rowOf } from './sheet-row.js';
import type { TableSearch } from './table-file.js';
import { errorAt, placeOf } from './text-file.js';

interface Column {
  title: string;
  name: string;
  setting?: Setting;
  /** Its cells go into the job, as a setting, a variable or the key. */
  isUsed: boolean;
}

/**
 * How to recognise the header: it names the prompt or the template's variables. With `--column` and neither, any row
 * can be the header.
 */
export function searchFor({ template, attachments, hasColumns, key, warn }: ReadRequest): TableSearch {
  const variables = [template ?? '', ...attachments].flatMap(variablesIn);
  const names = new Set(['prompt', ...variables].map(looseName));
  const isWanted = (name: string, title: string): boolean =>
    names.has(name) ||
    (template !== undefined && variables.length === 0 && settingNamed(title) !== undefined);
  const takesAnyRow = hasColumns && template === undefined;
  if (takesAnyRow && key !== undefined) names.add(looseName(key));
  return {
    score: (titles) => {
      const named = new Set(titles.filter((title) => isWanted(looseName(title), title)).map(looseName));
      return named.size + Number(takesAnyRow && titles.some(Boolean));
    },
    hasNoKnownTitle: takesAnyRow && key === undefined,
    wanted:
      template === undefined || variables[0] === undefined
        ? 'a "prompt" column. Add one, make prompts with --template "… {{column}} …", or say what to find out with --column'
        : `a column for the template's {{${variables[0]}}}`,
    warn,
  };
}

export function listTable(whole: Table, request: ReadRequest): Listing {
  const { path, template, hasColumns, warn } = request;
  const { header } = whole;
  const table = { header, rows: listedRows(whole, path, warn) };
  const hasPrompts = template !== undefined || header.cells.some((title) => looseName(title) === 'prompt');
  const asksAboutCells = hasColumns && !hasPrompts;
  const columns = asksAboutCells ? subjectColumns(table) : templateColumns(table, request);
  assertHasVariables(table, request);
  explainReading(table, columns, asksAboutCells, request);

  const hasVariables = template !== undefined || columns.some(({ name, setting }) => name && !setting);
  return {
    entries: table.rows.map((row) => {
      assertCalculated(row, columns, path);
      const job = settingsOf(row, columns, path);
      const prompts = [template, job.prompt, ...request.attachments]
        .filter((text) => typeof text === 'string')
        .join('\n');
      if (asksAboutCells) job.vars = subjectOf(row, columns);
      else if (hasVariables && placeholdersIn(prompts).length > 0) job.vars = varsOf(row, columns, prompts);
      const cells = columns.flatMap(({ title }, index): [string, string][] =>
        title ? [[title, row.cells[index] ?? '']] : [],
      );
      return { line: row.line, item: job, cells };
    }),
  };
}

/** A column is a variable if a prompt names it, and otherwise may be a setting. */
function templateColumns(
  { header, rows }: Table,
  { path, template = '', attachments, key }: ReadRequest,
): Column[] {
  const ownTemplates = header.cells.flatMap((title, index) =>
    ['prompt', 'attachments'].includes(looseName(title)) ? rows.map(({ cells }) => cells[index] ?? '') : [],
  );
  const variables = new Set(
    [template, ...attachments, ...ownTemplates].flatMap(placeholdersIn).map(looseName),
  );
  const taken = new Set<string>();

  return header.cells.map((title, index): Column => {
    const name = nameOf(title);
    if (name === '') return { title, name, isUsed: false };
    // In a table of cars, the {{model}} of the prompt is not a Claude model.
    const isVariable = variables.has(name) && name !== 'id' && name !== 'prompt';
    const setting = isVariable ? undefined : settingNamed(title);
    if (isVariable || setting) {
      if (taken.has(setting?.key ?? name))
        throw errorAt(path, header.line, `the column "${title}" appears twice`);
      taken.add(setting?.key ?? name);
    }
    const isUsed = isVariable || setting !== undefined || name === looseName(key ?? '');
    const advice = !isUsed && rows.some(({ cells }) => cells[index]) && adviceOnNearSetting(title);
    if (advice) throw errorAt(path, header.line, nearSettingProblem('column', title, advice));
    return { title, name, setting, isUsed };
  });
}

/** With no prompt, a column such as "System" or "Model" is about the row, unless it can only be a setting. */
function subjectColumns({ header, rows }: Table): Column[] {
  return header.cells.map((title, index): Column => {
    const name = nameOf(title);
    const setting = name === '' ? undefined : settingNamed(title);
    const isSetting =
      setting?.key === 'model'
        ? rows.every(({ cells }) => !cells[index] || /claude-/.test(cells[index]))
        : setting &&
          (setting.isLimit || ['id', 'attachments', 'maxTokens', 'serverTools'].includes(setting.key));
    if (isSetting) return { title, name, setting, isUsed: true };
    return { title, name, isUsed: name !== '' && !header.details?.[index]?.isInHiddenColumn };
  });
}

function nameOf(title: string): string {
  return title.startsWith('#') ? '' : looseName(title);
}

function assertHasVariables({ header }: Table, { path, template = '', attachments }: ReadRequest): void {
  const names = new Set(header.cells.map(nameOf));
  const missing = [template, ...attachments].flatMap(variablesIn).find((name) => !names.has(looseName(name)));
  if (missing === undefined) return;
  const problem = `no column matches the template's {{${missing}}}. The columns are ${header.cells.join(', ')}`;
  throw errorAt(path, header.line, problem);
}

/** Tells the user what they could not see from the sheet: which columns are settings, and which are not used. */
function explainReading(
  { header, rows }: Table,
  columns: Column[],
  asksAboutCells: boolean,
  request: ReadRequest,
): void {
  const place = placeOf(request.path, header.line);
  const filled = columns.filter(({ name }, index) => name && rows.some(({ cells }) => cells[index]));
  const titles = (test: (column: Column) => boolean): string[] =>
    filled.filter(test).map(({ title }) => title);
  const settings = titles(({ setting }) => setting !== undefined && !['id', 'prompt'].includes(setting.key));
  const unused = titles(({ isUsed }) => !isUsed);

  if (header.hasTwoRows)
    request.warn(
      `${place}: the header has two rows, and is read as ${quotedList(header.cells.filter(Boolean))}.`,
    );
  if (settings.length > 0) {
    request.warn(
      `${place}: ${quotedList(settings)} ${settings.length > 1 ? 'are read as settings' : 'is read as a setting'} of each job. If a column is your own data, begin its title with #, or name it in the template.`,
    );
  }
  if (asksAboutCells)
    request.inform(
      `${place}: the model is asked about ${quotedList(titles(isSubject))}. To keep a column from it, begin its title with #.`,
    );
  else if (unused.length > 0) request.warn(unusedWarning(place, unused));
}

function isSubject({ isUsed, setting }: Column): boolean {
  return isUsed && (setting === undefined || setting.key === 'id');
}

/**
 * Refuses a formula without a saved value. Programs that write workbooks leave formulas for a spreadsheet to
 * calculate.
 */
function assertCalculated({ line, cells, details }: Row, columns: Column[], path: string): void {
  const unsaved = columns.find(
    ({ isUsed }, index) => details?.[index]?.formula === 'unsaved' && (isUsed || !cells.some(Boolean)),
  );
  if (!unsaved) return;
  const problem = `the formula under "${unsaved.title}" has no saved value. Open the workbook in a spreadsheet, and save it again`;
  throw errorAt(path, line, problem);
}

function settingsOf(row: Row, columns: Column[], path: string): Record<string, unknown> {
  const job: Record<string, unknown> = {};
  const limits: Record<string, unknown> = {};
  for (const [index, cell] of row.cells.entries()) {
    const column = columns[index];
    if (cell === '') continue;
    // A data frame's row numbers come first, without a title.
    if (!column || (column.title === '' && index > 0)) {
      const problem = `"${excerpt(cell, 40)}" is under no column. Put quotes around a cell that holds the separator`;
      throw errorAt(path, row.line, problem);
    }
    const { setting, title } = column;
    if (!setting) continue;
    const number = setting.isNumber ? row.details?.[index]?.number : undefined;
    try {
      (setting.isLimit ? limits : job)[setting.key] =
        number ?? setting.read(setting.key === 'prompt' ? withLink(row, index) : cell);
    } catch (error) {
      throw errorAt(path, row.line, `${title} "${cell}" ${messageOf(error)}`);
    }
  }
  return Object.keys(limits).length > 0 ? { ...job, limits } : job;
}

function varsOf(row: Row, columns: Column[], prompts: string): Record<string, string> {
  const used = placeholdersIn(prompts).map(looseName);
  return Object.fromEntries(
    columns.flatMap(({ name }, index) =>
      row.cells[index] && used.includes(name) ? [[name, withLink(row, index)]] : [],
    ),
  );
}

function subjectOf(row: Row, columns: Column[]): Record<string, string> | undefined {
  const cells = columns.flatMap((column, index): [string, string][] =>
    isSubject(column) ? [[column.title, withLink(row, index)]] : [],
  );
  return rowOf({ cells }).row;
}

/** A cell's text, and the address that it links to unless the text is that address. */
function withLink({ cells, details }: Row, index: number): string {
  const [text = '', link] = [cells[index], details?.[index]?.link];
  const bare = (address: string): string =>
    address
      .toLowerCase()
      .replace(/^(https?:\/\/|mailto:)?(www\.)?/, '')
      .replace(/\/$/, '');
  return link === undefined || text === '' || bare(link) === bare(text) ? text : `${text} (${link})`;
}
