import { describeAudit } from '../audit.js';
import { FILES } from '../folder/file-names.js';
import type { JobFile, Report } from '../report.js';
import { cellsShownFor, completedResultOf, type ReportJob } from '../report-job.js';
import { Spool } from '../folder/spool.js';
import type { UserFolder } from '../folder/user-folder.js';
import type { Append } from '../folder/whole-file.js';
import { ABOUT, aboutRows } from './about.js';
import { EVIDENCE_TITLES, evidenceRowsOf } from './cells.js';
import { csvHeader, csvLine } from './csv.js';
import type { SheetLayout } from './layout.js';
import type { SheetCell } from './values.js';
import { Workbook } from './workbook.js';
import { MOST, type SheetColumn, type Worksheet } from './worksheet.js';

/** `results.csv` and `results.xlsx`. */
export class SheetFiles implements JobFile {
  readonly #lines: Spool;
  readonly #workbook: Workbook;
  readonly #results: Worksheet;
  readonly #evidence: Worksheet;
  readonly #sharesJumps: boolean;

  constructor(
    report: Report,
    private readonly layout: SheetLayout,
    private readonly folder: UserFolder,
  ) {
    this.#sharesJumps = report.jobs.length * layout.cellNames.length > MOST.links;
    this.#lines = new Spool(folder.path);
    this.#workbook = new Workbook(folder.path);
    this.#results = this.#workbook.addSheet({ name: 'Results', columns: resultColumns(report, layout) });
    this.#evidence = this.#workbook.addSheet({
      name: 'Evidence',
      columns: EVIDENCE_TITLES.map((title) => ({ title })),
    });
  }

  async add(job: ReportJob, answerFile: string): Promise<void> {
    const row = this.layout.rowOf(job, answerFile);
    await this.#lines.append(csvLine(row));
    const evidence = evidenceRowsOf(job.key, cellsShownFor(job), completedResultOf(job)?.claims);
    await this.#results.add([this.#withJumps(row, evidence)]);
    await this.#evidence.add(evidence);
  }

  /**
   * Links each researched cell to its quotes on the sheet Evidence. If that would be too many links, a row's cells
   * share one.
   */
  #withJumps(row: SheetCell[], evidence: SheetCell[][]): SheetCell[] {
    const { ownTitles, cellNames } = this.layout;
    const placeOf = (offset: number): string => `${this.#evidence.name}!A${this.#evidence.nextRow + offset}`;
    return row.map((cell, at) => {
      const name = cellNames[at - ownTitles.length];
      if (name === undefined || evidence.length === 0) return cell;
      if (this.#sharesJumps)
        return at === ownTitles.length
          ? { ...cell, jump: { place: placeOf(0), cells: cellNames.length } }
          : cell;
      const offset = evidence.findIndex(([, column]) => column?.value === name);
      return offset < 0 ? cell : { ...cell, jump: { place: placeOf(offset), cells: 1 } };
    });
  }

  async finish(report: Report): Promise<void> {
    const about = { hasCells: this.layout.cellNames.length > 0 };
    await this.#workbook.addSheet(ABOUT).add(aboutRows(report, this.layout));
    await this.folder.stream(FILES.csv, (append) => this.#writeCsv(append), about);
    await this.folder.stream(FILES.workbook, (append) => this.#workbook.write(append), about);
  }

  async #writeCsv(append: Append): Promise<void> {
    await append(csvHeader(this.layout.header));
    for await (const lines of this.#lines.read()) await append(lines);
  }

  async close(): Promise<void> {
    await this.#lines.remove();
    await this.#workbook.remove();
  }
}

function resultColumns({ audits }: Report, { header, columns }: SheetLayout): SheetColumn[] {
  return header.map((title, at) => {
    const { name = '', description } = columns.get(title) ?? {};
    const audit = audits?.get(name);
    const note = [description, audit && `Audit: ${describeAudit(audit)}.`].filter(Boolean).join('\n');
    const isStamp = columns.size > 0 && at === header.length - 1;
    return { title, note, isHidden: isStamp };
  });
}
