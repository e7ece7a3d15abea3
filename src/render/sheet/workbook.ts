/**
 * A workbook that is written a row at a time. The libraries that can give cells notes, links and styles of their own
 * hold every cell in memory: see docs/benchmarks.md.
 */
import { extname } from 'node:path';
import { constants, deflateRawSync } from 'node:zlib';
import { Zip, ZipPassThrough } from 'fflate';
import type { UserFolder } from '../folder/user-folder.js';
import type { Append } from '../folder/whole-file.js';
import { csvHeader, csvLine } from './csv.js';
import type { SheetCell } from './values.js';
import { indexParts, Styles } from './workbook-parts.js';
import { type Part, type SheetPlan, Worksheet } from './worksheet.js';

/**
 * Compresses with zlib, because fflate's deflater leaves tens of megabytes of buffers. The flushed parts form one
 * stream.
 */
class DeflatedFile extends ZipPassThrough {
  override compression = 8;

  protected override process(chunk: Uint8Array, isLast: boolean): void {
    const finishFlush = isLast ? constants.Z_FINISH : constants.Z_SYNC_FLUSH;
    this.ondata(null, deflateRawSync(chunk, { finishFlush }), isLast);
  }
}

export class Workbook {
  readonly #sheets: Worksheet[] = [];
  readonly #styles = new Styles();

  /** The rows wait in `folder` until `remove` is called. */
  constructor(private readonly folder: string) {}

  addSheet(plan: SheetPlan): Worksheet {
    const sheet = new Worksheet(plan, this.#sheets.length + 1, this.#styles, this.folder);
    this.#sheets.push(sheet);
    return sheet;
  }

  async write(append: Append): Promise<void> {
    // A sheet that has no rows still gets its header.
    for (const sheet of this.#sheets) await sheet.add([]);
    const parts: Part[] = [
      ...indexParts(this.#sheets).map(([path, xml]): Part => [path, [xml]]),
      ['xl/styles.xml', [this.#styles.xml]],
      ...this.#sheets.flatMap((sheet) => sheet.parts()),
    ];
    const packed: Uint8Array[] = [];
    const archive = new Zip((error, chunk) => {
      if (error) throw error;
      packed.push(chunk);
    });
    for (const [path, content] of parts) {
      const file = new DeflatedFile(path);
      archive.add(file);
      for (const piece of content) {
        for await (const chunk of typeof piece === 'string' ? [Buffer.from(piece)] : piece.read()) {
          file.push(chunk);
          for (const each of packed.splice(0)) await append(each);
        }
      }
      file.push(new Uint8Array(), true);
    }
    archive.end();
    await append(Buffer.concat(packed));
  }

  async remove(): Promise<void> {
    for (const sheet of this.#sheets) await sheet.remove();
  }
}

/** Writes a table that fits in memory: as CSV or as a workbook of one sheet, going by the name. */
export async function writeSheet(
  folder: UserFolder,
  name: string,
  plan: SheetPlan,
  rows: SheetCell[][],
): Promise<void> {
  if (extname(name).toLowerCase() === '.csv')
    return folder.write(name, csvHeader(plan.columns.map(({ title }) => title)) + rows.map(csvLine).join(''));
  const workbook = new Workbook(folder.path);
  try {
    await workbook.addSheet(plan).add(rows);
    await folder.stream(name, (append) => workbook.write(append));
  } finally {
    await workbook.remove();
  }
}
