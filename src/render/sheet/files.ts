import { join } from 'node:path';
import type { JobFile } from '../job-file.js';
import type { ReportJob } from '../report.js';
import { Spool } from '../spool.js';
import { streamWhole } from '../whole-file.js';
import { BYTE_ORDER_MARK, csvLine } from './csv.js';
import { EVIDENCE_HEADER, evidenceRowsOf, type SheetLayout } from './layout.js';
import { Worksheet, writeWorkbook } from './workbook.js';

/** `results.csv` and `results.xlsx`. */
export class SheetFiles implements JobFile {
  readonly #lines: Spool;
  readonly #results: Worksheet;
  readonly #evidence: Worksheet;

  constructor(
    private readonly layout: SheetLayout,
    private readonly folder: string,
  ) {
    this.#lines = new Spool(folder);
    this.#results = new Worksheet('Results', layout.header, folder);
    this.#evidence = new Worksheet('Evidence', EVIDENCE_HEADER, folder);
  }

  async add(job: ReportJob, answerFile: string): Promise<void> {
    const row = this.layout.rowOf(job);
    await this.#lines.append(csvLine(row, answerFile));
    await this.#results.add([row], answerFile);
    await this.#evidence.add(evidenceRowsOf(job));
  }

  async finish(): Promise<void> {
    await streamWhole(join(this.folder, 'results.csv'), async (append) => {
      await append(BYTE_ORDER_MARK + csvLine(this.layout.header));
      for await (const lines of this.#lines.read()) await append(lines);
    });
    await writeWorkbook(join(this.folder, 'results.xlsx'), [this.#results, this.#evidence]);
  }

  async close(): Promise<void> {
    for (const spool of [this.#lines, this.#results.rows, this.#evidence.rows]) await spool.remove();
  }
}
