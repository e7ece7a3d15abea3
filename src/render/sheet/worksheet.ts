/** One sheet of a workbook. Its rows, links and notes wait on disk until the workbook is put together. */
import { cellRef } from 'hucre/xlsx';
import { excerpt } from '../../core/text.js';
import { Spool } from '../folder/spool.js';
import { fitted } from './text.js';
import type { SheetCell, SheetValue } from './values.js';
import {
  escaped,
  NAMESPACES,
  noteBox,
  noteBoxesTop,
  relation,
  RELATIONS_BOTTOM,
  RELATIONS_TOP,
  type SheetOutline,
  type Styles,
  XML,
} from './workbook-parts.js';

export interface SheetColumn {
  title: string;
  note?: string;
  /** In characters. @default what its cells need */
  width?: number;
  isHidden?: boolean;
  /** Offered in a drop-down. */
  choices?: string[];
}

export interface SheetPlan {
  name: string;
  columns: SheetColumn[];
  /** It is no table, so it has no header and no filter. */
  isProse?: boolean;
}

/** A file in the workbook's archive. */
export type Part = [path: string, content: (string | Spool)[]];

/** LibreOffice takes seconds to open this many, and far longer for more. */
const MOST_NOTES = 5000;
/** The limit for ordinary cells. The remaining notes are for cells that are in doubt or corrected. */
export const MOST_PLAIN_NOTES = 3000;
/** Excel calls a workbook damaged that has more rows or links, or a longer link or tip. */
export const MOST = { rows: 1_048_576, links: 65_000, linkCharacters: 2000, tipCharacters: 250 };
const LONGEST_ANSWER = 2000;
const WIDTH = { least: 8, most: 45 };
/** A row of a table grows with its text, up to this many lines. */
const MOST_LINES = 8;
const LINE_POINTS = 15;
const FILTER_BUTTON_WIDTH = 3;

export class Worksheet implements SheetOutline {
  readonly name: string;
  readonly #spools: Record<'rows' | 'links' | 'addresses' | 'notes' | 'boxes', Spool>;
  readonly #widths: number[];
  readonly #count = { rows: 0, links: 0, notes: 0 };

  /** `number` counts from 1. */
  constructor(
    private readonly plan: SheetPlan,
    private readonly number: number,
    private readonly styles: Styles,
    folder: string,
  ) {
    const spool = (): Spool => new Spool(folder);
    this.name = plan.name;
    this.#spools = { rows: spool(), links: spool(), addresses: spool(), notes: spool(), boxes: spool() };
    this.#widths = plan.columns.map(({ title }) => widthOf(title) + FILTER_BUTTON_WIDTH);
  }

  get filter(): string | undefined {
    return this.plan.isProse
      ? undefined
      : `A1:${cellRef(this.#count.rows - 1, this.plan.columns.length - 1)}`;
  }

  /** The number that a spreadsheet shows beside the next row of a table. */
  get nextRow(): number {
    return Math.min(Math.max(this.#count.rows, 1) + 1, MOST.rows);
  }

  get hasNotes(): boolean {
    return this.#count.notes > 0;
  }

  async add(rows: SheetCell[][]): Promise<void> {
    const xml = { rows: '', links: '', addresses: '', notes: '', boxes: '' };
    const needsHeader = this.#count.rows === 0 && !this.plan.isProse;
    const header = (): SheetCell[] =>
      this.plan.columns.map(({ title, note }) => ({ value: title, look: 'heading', note }));
    for (const whole of (needsHeader ? [header(), ...rows] : rows).slice(0, MOST.rows - this.#count.rows)) {
      const row = this.#count.rows++;
      const cells = row + 1 < MOST.rows ? whole : [{ value: '[cut: the other rows are in results.jsonl]' }];
      xml.rows += `<row r="${row + 1}"${this.#heightOf(cells)}>`;
      for (const [column, cell] of cells.entries()) {
        const { words, look, note, link } = cell;
        const value = words ?? cell.value;
        const place = cellRef(row, column);
        const isLink =
          link !== undefined && link.length <= MOST.linkCharacters && this.#count.links < MOST.links;
        xml.rows += this.#cellXml(place, { value, look: isLink ? 'link' : look });
        this.#widths[column] = Math.max(this.#widths[column] ?? 0, widthOf(value));
        if (isLink) {
          const id = `link${++this.#count.links}`;
          xml.links += `<hyperlink ref="${place}" r:id="${id}"/>`;
          xml.addresses += relation(id, 'hyperlink', link);
        }
        if (this.#count.notes >= MOST_PLAIN_NOTES) xml.links += this.#jumpXml(row, column, cell);
        const mostNotes = look === 'doubt' || look === 'corrected' ? MOST_NOTES : MOST_PLAIN_NOTES;
        if (note && this.#count.notes < mostNotes) {
          xml.notes += `<comment ref="${place}" authorId="0"><text><r>${textXml(note)}</r></text></comment>`;
          xml.boxes += noteBox(this.#firstShape + this.#count.notes++, row, column);
        }
      }
      xml.rows += '</row>';
    }
    for (const [name, spool] of Object.entries(this.#spools)) {
      const text = xml[name as keyof typeof xml];
      if (text) await spool.append(text);
    }
  }

  parts(): Part[] {
    const { number, filter, hasNotes } = this;
    const { rows, links, addresses, notes, boxes } = this.#spools;
    const sheet = [
      this.#top(),
      rows,
      '</sheetData>',
      filter === undefined ? '' : `<autoFilter ref="${filter}"/>`,
      this.#dropDowns(),
      ...(this.#count.links > 0 ? ['<hyperlinks>', links, '</hyperlinks>'] : []),
      '<pageSetup orientation="landscape" fitToHeight="0"/>',
      hasNotes ? '<legacyDrawing r:id="boxes"/>' : '',
      '</worksheet>',
    ];
    const [notesPath, boxesPath] = [`comments${number}.xml`, `drawings/vmlDrawing${number}.vml`];
    const toNotes =
      relation('notes', 'comments', `../${notesPath}`) + relation('boxes', 'vmlDrawing', `../${boxesPath}`);
    const parts: Part[] = [
      [`xl/worksheets/sheet${number}.xml`, sheet],
      [
        `xl/worksheets/_rels/sheet${number}.xml.rels`,
        [RELATIONS_TOP, hasNotes ? toNotes : '', addresses, RELATIONS_BOTTOM],
      ],
    ];
    if (!hasNotes) return parts;
    const notesTop = `${XML}<comments ${NAMESPACES}><authors><author>Longhaul</author></authors><commentList>`;
    return [
      ...parts,
      [`xl/${notesPath}`, [notesTop, notes, '</commentList></comments>']],
      [`xl/${boxesPath}`, [noteBoxesTop(this.#firstShape, this.#count.notes), boxes, '</xml>']],
    ];
  }

  async remove(): Promise<void> {
    for (const spool of Object.values(this.#spools)) await spool.remove();
  }

  /** No two shapes of a workbook may have the same number. */
  get #firstShape(): number {
    return ((this.number - 1) * Math.ceil(MOST_NOTES / 1024) + 1) * 1024 + 1;
  }

  /** The header and the first column stay in view. */
  #top(): string {
    const columns = this.plan.columns.map(({ width, isHidden }, at) => {
      const needed = Math.min(Math.max(this.#widths[at] ?? 0, WIDTH.least), WIDTH.most) + 2;
      return `<col min="${at + 1}" max="${at + 1}" width="${width ?? needed}" customWidth="1"${isHidden ? ' hidden="1"' : ''}/>`;
    });
    const view = this.plan.isProse
      ? '<sheetView workbookViewId="0" showGridLines="0"/>'
      : '<sheetView workbookViewId="0"><pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/></sheetView>';
    return `${XML}<worksheet ${NAMESPACES}><sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>\
<sheetViews>${view}</sheetViews><cols>${columns.join('')}</cols><sheetData>`;
  }

  /** LibreOffice does not fit a row to its text when it opens a workbook. */
  #heightOf(cells: SheetCell[]): string {
    const { columns, isProse } = this.plan;
    const needed = cells.map(({ value, link }, at) =>
      link || columns[at]?.isHidden ? 1 : linesOf(value, columns[at]?.width ?? WIDTH.most),
    );
    const lines = Math.min(Math.max(1, ...needed), isProse ? 3 * MOST_LINES : MOST_LINES);
    return lines === 1 ? '' : ` ht="${lines * LINE_POINTS}" customHeight="1"`;
  }

  #dropDowns(): string {
    const lists = this.plan.columns.flatMap(({ choices }, at) => {
      const range = `${cellRef(1, at)}:${cellRef(this.#count.rows - 1, at)}`;
      const words = choices && escaped(`"${choices.join(',')}"`);
      return words
        ? `<dataValidation type="list" allowBlank="1" sqref="${range}"><formula1>${words}</formula1></dataValidation>`
        : [];
    });
    return lists.length === 0
      ? ''
      : `<dataValidations count="${lists.length}">${lists.join('')}</dataValidations>`;
  }

  /** A link to a cell's quotes. Its tooltip is the beginning of the cell's note. */
  #jumpXml(row: number, column: number, { jump, note = '' }: SheetCell): string {
    if (!jump || this.#count.links >= MOST.links) return '';
    this.#count.links += 1;
    const range = cellRef(row, column) + (jump.cells > 1 ? `:${cellRef(row, column + jump.cells - 1)}` : '');
    const text = excerpt(fitted(note, 'results.jsonl'), MOST.tipCharacters);
    const tip = jump.cells > 1 ? '' : ` tooltip="${escaped(text)}"`;
    return `<hyperlink ref="${range}" location="${escaped(jump.place)}"${tip}/>`;
  }

  #cellXml(place: string, { value, look }: SheetCell): string {
    const cell = (format: string | undefined, rest: string): string =>
      `<c r="${place}" s="${this.styles.numberOf(look, format)}"${rest}</c>`;
    // An inline string is never a formula, whatever it begins with.
    const text = (content: string): string => cell('text', ` t="inlineStr"><is>${textXml(content)}</is>`);

    if (value === null || value === '') return look ? cell(undefined, '>') : '';
    if (typeof value === 'string') return text(value);
    if (typeof value === 'number') return cell('General', `><v>${value}</v>`);
    if (typeof value === 'boolean') return cell(undefined, ` t="b"><v>${Number(value)}</v>`);
    if ('answer' in value) return text(fitted(value.answer, value.file, LONGEST_ANSWER));
    return cell(value.format, `><v>${value.amount}</v>`);
  }
}

/** Excel reads `_x0041_` as the letter A. */
function textXml(text: string): string {
  const safe = escaped(fitted(text, 'results.jsonl')).replace(/_(?=x[\dA-Fa-f]{4}_)/g, '_x005F_');
  return `<t xml:space="preserve">${safe}</t>`;
}

/** A number needs room for its separators. */
function widthOf(value: SheetValue): number {
  if (value === null || typeof value !== 'object') return placesFor(String(value ?? '').slice(0, WIDTH.most));
  return 'answer' in value ? WIDTH.most : Math.ceil(value.text.length * 1.3);
}

function linesOf(value: SheetValue, width: number): number {
  const text = value !== null && typeof value === 'object' && 'answer' in value ? value.answer : value;
  if (typeof text !== 'string') return 1;
  const paragraphs = text.slice(0, LONGEST_ANSWER).split('\n');
  return paragraphs.reduce((sum, each) => sum + Math.max(1, Math.ceil(placesFor(each) / width)), 0);
}

/** The width of a text. A character of Chinese, Japanese or Korean counts twice. */
function placesFor(text: string): number {
  return text.replace(/[\u2e80-\ud7af\uff00-\uff60]/g, '__').length;
}
