import type { JobFile } from '../job-file.js';
import type { ReportJob } from '../report.js';
import { Spool } from '../spool.js';
import type { UserFolder } from '../user-folder.js';
import type { Append } from '../whole-file.js';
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
    private readonly folder: UserFolder,
  ) {
    this.#lines = new Spool(folder.path);
    this.#results = new Worksheet('Results', layout.header, folder.path);
    this.#evidence = new Worksheet('Evidence', EVIDENCE_HEADER, folder.path);
  }

  async add(job: ReportJob, answerFile: string): Promise<void> {
    const row = this.layout.rowOf(job);
    await this.#lines.append(csvLine(row, answerFile));
    await this.#results.add([row], answerFile);
    await this.#evidence.add(evidenceRowsOf(job));
  }

  async finish(): Promise<void> {
    const about = { hasCells: this.layout.cellNames.length > 0 };
    const sheets = [this.#results, this.#evidence];
    await this.folder.stream('results.csv', (append) => this.#writeCsv(append), about);
    await this.folder.stream('results.xlsx', (append) => writeWorkbook(append, sheets), about);
  }

  async #writeCsv(append: Append): Promise<void> {
    await append(BYTE_ORDER_MARK + csvLine(this.layout.header));
    for await (const lines of this.#lines.read()) await append(lines);
  }

  async close(): Promise<void> {
    for (const spool of [this.#lines, this.#results.rows, this.#evidence.rows]) await spool.remove();
  }
}
