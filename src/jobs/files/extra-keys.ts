/** In JSON Lines, a key that is no job key is treated as an extra column of a table is. */
import { isMapping, type Mapping } from '../../core/mapping.js';
import { fitsKey, JOB_KEYS } from '../schema.js';
import { looseName, placeholdersIn } from '../template.js';
import { adviceOnNearKey, nearSettingProblem, unusedWarning } from './settings.js';
import type { Entry, ReadRequest } from './listing.js';
import { errorAt } from './text-file.js';

const OWN_KEYS = new Set([...JOB_KEYS, 'id', 'vars']);
/** Common names for a user's own data. They are job keys only when spelt exactly, and with a value that fits. */
const ORDINARY_WORDS = ['columns', 'tag', 'check', 'repair', 'deep', 'expect'];

export function withExtraKeysAsColumns(entries: Entry[], request: ReadRequest): Entry[] {
  const { path, template = '', key, warn } = request;
  const used = new Set([key ?? '', ...request.attachments.flatMap(placeholdersIn)].map(looseName));
  const firstLines = new Map<string, number>();

  const listed = entries.map(({ line, item }): Entry => {
    if (!isMapping(item)) return { line, item };
    const { job, extras } = split(item, template);
    const named = placeholdersIn(`${template}\n${typeof job.prompt === 'string' ? job.prompt : ''}`).map(
      looseName,
    );
    for (const name of named) used.add(name);
    const filled = extras.filter(([title, text]) => text !== '' && !title.startsWith('#'));
    for (const [title] of filled) if (!firstLines.has(title)) firstLines.set(title, line);

    const { vars: own = {} } = job;
    if (extras.some(([title]) => !title.startsWith('#')) && named.length > 0 && isMapping(own)) {
      const vars = filled.map(([title, text]) => [looseName(title), text] as const);
      job.vars = { ...Object.fromEntries(vars.filter(([name]) => named.includes(name))), ...own };
    }
    const asksAboutCells = request.hasColumns && !template && !('prompt' in job) && !('messages' in job);
    if (asksAboutCells && filled.length > 0 && isMapping(own)) {
      job.vars = { ...Object.fromEntries(filled), ...own };
      for (const [title] of filled) used.add(looseName(title));
    }
    return { line, item: job, cells: cellsOf(item) };
  });

  const unused = [...firstLines].filter(([title]) => !used.has(looseName(title)));
  for (const [title, line] of unused) {
    const advice = !ORDINARY_WORDS.includes(looseName(title)) && adviceOnNearKey(title);
    if (advice) throw errorAt(path, line, nearSettingProblem('key', title, advice));
  }
  if (unused.length > 0)
    warn(
      unusedWarning(
        path,
        unused.map(([title]) => title),
      ),
    );
  return listed;
}

function split(item: Mapping, template: string): { job: Mapping; extras: [string, string][] } {
  // In a list of cars, the {{model}} of the template is not a Claude model, unless `vars` fills it.
  const variables = 'vars' in item ? [] : placeholdersIn(template).map(looseName);
  const takesTemplate = !('messages' in item) && (!('prompt' in item) || variables.includes('prompt'));
  const job: Mapping = {};
  const extras: [string, string][] = [];
  for (const [title, value] of Object.entries(item)) {
    const name = title.startsWith('#') ? '' : looseName(title);
    if ((name === 'id' || name === 'prompt') && (title === name || !(name in item))) job[name] = value;
    else if (isOwnKey(title, value) && !(takesTemplate && variables.includes(name))) job[title] = value;
    else extras.push([title, textOf(value)]);
  }
  return { job, extras };
}

/** Whether a key is a job key. A mapping always counts as the setting, so that a mistake in it is reported. */
function isOwnKey(title: string, value: unknown): boolean {
  return (
    OWN_KEYS.has(title) && (!ORDINARY_WORDS.includes(title) || isMapping(value) || fitsKey(title, value))
  );
}

/** The line's values as cells of the results sheet. Nested settings, such as a schema, are left out. */
function cellsOf(item: Mapping): [string, string][] {
  return Object.entries(item)
    .flatMap(([title, value]): [string, unknown][] => {
      if (title === 'vars' && isMapping(value)) return Object.entries(value);
      return isOwnKey(title, value) && typeof value === 'object' ? [] : [[title, value]];
    })
    .map(([title, value]) => [title, textOf(value)]);
}

function textOf(value: unknown): string {
  if (value === null) return '';
  return typeof value === 'string' ? value.trim() : JSON.stringify(value);
}
