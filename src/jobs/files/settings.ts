/**
 * Columns of a batch file that are job settings, such as `model` or `max cost`, and columns that only look like one.
 */
import { excerpt } from '../../core/text.js';
import { JOB_KEYS, LIMIT_KEYS } from '../schema.js';
import { looseName } from '../template.js';

/** Turns a cell's text into the value of a setting. Text that it cannot read is kept, so that `checkJob` reports it. */
type CellReader = (cell: string) => unknown;

export interface Setting {
  key: string;
  isLimit: boolean;
  isNumber: boolean;
  read: CellReader;
}

const asText: CellReader = (cell) => cell;
const asWord: CellReader = (cell) => cell.toLowerCase();
const asList: CellReader = (cell) =>
  cell.toLowerCase() === 'none' ? [] : cell.split(/[,;\n]/).flatMap((item) => item.trim() || []);
const asFlag: CellReader = (cell) =>
  /^(true|yes|y|1)$/i.test(cell) ? true : /^(false|no|n|0)$/i.test(cell) ? false : cell;

const asNumber: CellReader = (typed) => {
  const cell = typed.normalize('NFKC');
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(cell))
    throw new Error('may or may not have a thousands separator. Write it like 1500 or 1.5');
  return /^(\d*[.,])?\d+(e[+-]?\d+)?$/i.test(cell) ? Number(cell.replace(',', '.')) : cell;
};
const asDollars: CellReader = (cell) =>
  asNumber(
    cell
      .normalize('NFKC')
      .replace(/^(US\$|USD|\$)|(USD|\$)$/i, '')
      .trim(),
  );
// In a count of tokens, 32,000 and 32.000 both mean thirty-two thousand.
const asTokens: CellReader = (cell) =>
  asNumber(/^\d{1,3}(,\d\d)*([.,'’\s]\d{3})+$/.test(cell) ? cell.replace(/\D/g, '') : cell);

const READERS: Record<string, CellReader> = {
  id: asText,
  prompt: asText,
  system: asText,
  model: asText,
  maxTokens: asTokens,
  serverTools: asList,
  tools: asList,
  attachments: asList,
  onMaxTokens: asWord,
  cache: asWord,
  resumption: asFlag,
  compaction: asFlag,
  wrapUp: asFlag,
  preview: asFlag,
  maxContinuations: asNumber,
  wallBudget: asText,
  maxCostUsd: asDollars,
  maxTotalTokens: asTokens,
};

/** Other job keys, such as `domains`, are ordinary words in a header, and a sheet may use them as it likes. */
const NESTED_SETTINGS = ['messages', 'outputSchema', 'limits', 'request'];

const SETTINGS = Object.entries(READERS).map(([key, read]) => ({
  key,
  read,
  isLimit: LIMIT_KEYS.includes(key),
  isNumber: [asNumber, asDollars, asTokens].includes(read),
}));

export function settingNamed(column: string): Setting | undefined {
  // "max cost" is how the command line spells it.
  const name = looseName(column)
    .replace(/^limits(?=.)/, '')
    .replace(/^maxcost\$?$/, 'maxcostusd');
  return SETTINGS.find(({ key }) => looseName(key) === name);
}

/** Advice for a column that looks like a misspelt setting. Ignoring such a column could silently drop a limit. */
export function adviceOnNearSetting(column: string): string | undefined {
  const name = looseName(column);
  const near = SETTINGS.find(({ key }) => key.length > 4 && isOneTypoApart(looseName(key), name));
  if (near) return `Did you mean "${near.key}"?`;
  if (NESTED_SETTINGS.some((key) => looseName(key) === name))
    return 'It does not fit in a cell; set it with --file.';
  if (/^max|limit|budget|timeout|continuation|tokens|cost.*(usd|cap)|^systemprompt$/.test(name))
    return `The settings are ${SETTINGS.map(({ key }) => key).join(', ')}.`;
  return undefined;
}

/** `adviceOnNearSetting` for a key in JSON Lines, where a setting must be spelt exactly. */
export function adviceOnNearKey(key: string): string | undefined {
  const name = looseName(key);
  const setting = settingNamed(key);
  if (setting) return `Did you mean "${setting.isLimit ? 'limits.' : ''}${setting.key}"?`;
  // Short keys must match exactly, because one typo away is often an ordinary word, such as "domain".
  const near = [...JOB_KEYS, 'vars'].find((known) =>
    known.length > 8 ? isOneTypoApart(looseName(known), name) : looseName(known) === name,
  );
  return near ? `Did you mean "${near}"?` : adviceOnNearSetting(key);
}

export function nearSettingProblem(kind: 'column' | 'key', title: string, advice: string): string {
  return `the ${kind} "${title}" looks like a setting, but is none. ${advice} To skip it, name it "#${title}"`;
}

export function unusedWarning(place: string, titles: string[]): string {
  return `${place}: no prompt uses ${quotedList(titles)}, so the model will not see it.`;
}

export function quotedList(titles: string[]): string {
  return excerpt(titles.map((title) => `"${title}"`).join(', '), 500);
}

/** Whether one letter was added, dropped, changed or moved. */
function isOneTypoApart(a: string, b: string): boolean {
  if (Math.abs(a.length - b.length) > 1) return false;
  const shortened = (word: string): string[] =>
    Array.from({ length: word.length + 1 }, (_, index) => word.slice(0, index) + word.slice(index + 1));
  return shortened(a).some((word) => shortened(b).includes(word));
}
