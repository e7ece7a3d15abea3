import { type CellValue, type ColumnType, isSameText } from '../../core/job/columns.js';
import { isBlank } from '../../core/text.js';

/** What the model said, as a value of the type. Undefined if it is none. */
export function valueAs(type: ColumnType, said: unknown): CellValue | undefined {
  if (said === null || (typeof said === 'string' && isBlank(said))) return null;
  if (typeof said !== 'string' && typeof said !== 'number' && typeof said !== 'boolean') return undefined;
  const text = String(said).trim();
  if (Array.isArray(type))
    return type.includes(text) ? text : type.find((choice) => isSameText(choice, text));
  switch (type) {
    case 'text':
      return text;
    case 'number':
      return typeof said === 'number' && Number.isFinite(said) ? said : undefined;
    case 'boolean':
      return typeof said === 'boolean' ? said : undefined;
    case 'date':
      return isDay(text) ? text : undefined;
  }
}

/** `Date` takes 30 February for a day in March. */
function isDay(text: string): boolean {
  return (
    /^\d{4}-\d\d-\d\d$/.test(text) &&
    !Number.isNaN(Date.parse(text)) &&
    new Date(text).toISOString().startsWith(text)
  );
}
