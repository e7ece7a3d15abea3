/** A workbook that is written a row at a time. The libraries for this hold every cell in memory. */
import { constants, deflateRawSync } from 'node:zlib';
import { Zip, ZipPassThrough } from 'fflate';
import { Spool } from '../spool.js';
import type { Append } from '../whole-file.js';
import type { SheetValue } from './layout.js';
import { fitted } from './text.js';
import { fixedParts, sheetPath, sheetTop, SHEET_BOTTOM, STYLES } from './workbook-parts.js';

const MOST_ROWS = 1_048_576;
const LONGEST_ANSWER = 2000;
const WIDTH = { least: 10, most: 60 };
/** Excel counts days from here, and is right from March 1900 on. */
const DAY_ZERO = Date.UTC(1899, 11, 30);

export class Worksheet {
  readonly rows: Spool;
  readonly #widths: number[];
  #count = 1;

  constructor(
    readonly name: string,
    private readonly header: string[],
    folder: string,
  ) {
    this.rows = new Spool(folder);
    this.#widths = header.map(({ length }) => length);
  }

  async add(rows: SheetValue[][], answerFile = ''): Promise<void> {
    let xml = '';
    for (const values of rows.slice(0, MOST_ROWS - this.#count)) {
      const isFull = ++this.#count === MOST_ROWS;
      xml += rowXml(
        isFull ? ['[cut: the other rows are in results.jsonl]'] : values,
        this.#count,
        answerFile,
      );
      for (const [column, value] of values.entries())
        this.#widths[column] = Math.max(this.#widths[column] ?? 0, widthOf(value));
    }
    if (xml) await this.rows.append(xml);
  }

  async *xml(): AsyncGenerator<Buffer> {
    const widths = this.#widths.map((width) => Math.min(Math.max(width, WIDTH.least), WIDTH.most) + 2);
    yield Buffer.from(sheetTop(widths) + rowXml(this.header, 1, ''));
    yield* this.rows.read();
    yield Buffer.from(SHEET_BOTTOM);
  }
}

/** fflate's own deflater leaves tens of megabytes of buffers behind it. Flushed parts join into one stream. */
class DeflatedFile extends ZipPassThrough {
  override compression = 8;

  protected override process(chunk: Uint8Array, isLast: boolean): void {
    const finishFlush = isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH;
    this.ondata(null, deflateRawSync(chunk, { finishFlush }), isLast);
  }
}

export async function writeWorkbook(append: Append, sheets: Worksheet[]): Promise<void> {
  const packed: Uint8Array[] = [];
  const archive = new Zip((error, chunk) => {
    if (error) throw error;
    packed.push(chunk);
  });
  const add = async (name: string, chunks: AsyncIterable<Buffer> | Buffer[]): Promise<void> => {
    const file = new DeflatedFile(name);
    archive.add(file);
    for await (const chunk of chunks) {
      file.push(chunk);
      for (const each of packed.splice(0)) await append(each);
    }
    file.push(new Uint8Array(), true);
  };
  for (const [name, xml] of fixedParts(sheets.map((sheet) => sheet.name)))
    await add(name, [Buffer.from(xml)]);
  for (const [index, sheet] of sheets.entries()) await add(`xl/${sheetPath(index)}`, sheet.xml());
  archive.end();
  await append(Buffer.concat(packed));
}

function rowXml(values: SheetValue[], row: number, answerFile: string): string {
  const cells = values.map((value, column) => {
    if (value === null || value === '') return '';
    const place = `r="${lettersOf(column)}${row}"`;
    const number = (amount: number, style = 0): string => `<c ${place} s="${style}"><v>${amount}</v></c>`;
    // An inline string is never a formula, whatever it begins with.
    const text = (content: string): string =>
      `<c ${place} s="${row === 1 ? STYLES.header : STYLES.text}" t="inlineStr"><is><t xml:space="preserve">${escaped(content)}</t></is></c>`;

    if (typeof value === 'string') return text(fitted(value, 'results.jsonl'));
    if (typeof value === 'number') return number(value);
    if (typeof value === 'boolean') return `<c ${place} t="b"><v>${Number(value)}</v></c>`;
    if ('usd' in value) return number(value.usd, STYLES.dollars);
    if ('answer' in value) return text(fitted(value.answer, answerFile, LONGEST_ANSWER));
    const days = (Date.parse(value.day) - DAY_ZERO) / 86_400_000;
    return days > 60 ? number(days, STYLES.day) : text(value.day);
  });
  return `<row r="${row}">${cells.join('')}</row>`;
}

function widthOf(value: SheetValue): number {
  if (value === null || typeof value !== 'object') return String(value).length;
  return 'answer' in value ? WIDTH.most : WIDTH.least;
}

function lettersOf(column: number): string {
  return (
    (column < 26 ? '' : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26))
  );
}

/** Excel reads `_x0041_` as the letter A. */
function escaped(text: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replace(/_(?=x[\dA-Fa-f]{4}_)/g, '_x005F_');
}
