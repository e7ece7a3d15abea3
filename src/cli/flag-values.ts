/** Reads the values of flags, and refuses those that do not fit. */
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { DURATION_HINT, isDuration } from '../client/input.js';
import type { ColumnSettings, ColumnType } from '../core/job/columns.js';

function checked<T>(hint: string, read: (text: string) => T | false): (text: string) => T {
  return (text) => {
    const value = read(text.trim());
    if (value === false) throw new InvalidArgumentError(`It ${hint}.`);
    return value;
  };
}

export const whole = (least: number): ((text: string) => number) =>
  checked(
    `must be a whole number, ${least} or more`,
    (text) => /^\d{1,15}$/.test(text) && Number(text) >= least && Number(text),
  );

export const positive = checked(
  'must be a number above 0, such as 2.5',
  (text) => /^\d*\.?\d+$/.test(text) && Number(text) > 0 && Number(text),
);

export const duration = checked(DURATION_HINT, (text) => isDuration(text) && text);

export const filled = checked('must not be empty', (text) => text !== '' && text);

export const path = (text: string): string => resolve(filled(text));

export const commaList = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...filled(text)
    .split(/[\s,]+/)
    .filter(Boolean),
];

export const paths = (text: string, earlier: string[] = []): string[] => [...earlier, path(text)];

const COLUMN =
  /^([^:：]+?)\s*(?:\((text|number|boolean|date|[^()|]+(?:\|[^()|]+)+)\))?\s*(?:[:：]\s*(.*))?$/s;

export function columns(
  text: string,
  earlier: Record<string, ColumnSettings> = {},
): Record<string, ColumnSettings> {
  const [, name, written, description = ''] = COLUMN.exec(filled(text)) ?? [];
  if (name === undefined) throw new InvalidArgumentError('It must be like "funding: The latest round".');
  if (Object.hasOwn(earlier, name)) throw new InvalidArgumentError(`The column "${name}" is given twice.`);
  const type = written?.includes('|') ? written.split('|') : (written as ColumnType | undefined);
  return { ...earlier, [name]: type ? { type, description } : description };
}
