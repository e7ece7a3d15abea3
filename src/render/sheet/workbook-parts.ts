/** The XML of a workbook that does not depend on its rows. */
import type { Look } from './values.js';

export const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;
export const NAMESPACES = `xmlns="${SCHEMAS}/spreadsheetml/2006/main" xmlns:r="${RELATIONS}"`;
export const RELATIONS_TOP = `${XML}<Relationships xmlns="${SCHEMAS}/package/2006/relationships">`;
export const RELATIONS_BOTTOM = '</Relationships>';

const FIRST_OWN_FORMAT = 164;

/** Each look differs in its letters or its border too, for print and for readers who cannot tell the colours apart. */
const LOOKS: Record<Look | 'plain', { font?: string; color?: string; fill?: string; border?: string }> = {
  plain: {},
  heading: { font: '<b/>', fill: 'E7EAEE' },
  doubt: { font: '<i/>', color: '7A3E00', fill: 'FFE9C2', border: 'mediumDashed' },
  corrected: { font: '<b/>', color: '0B3D82', fill: 'DFECFB', border: 'thin' },
  empty: { font: '<i/>', color: '666666' },
  input: { fill: 'FFFBE6', border: 'thin' },
  link: { font: '<u/>', color: '0563C1' },
};

/** The styles that a workbook's cells have used. */
export class Styles {
  readonly #formats: string[] = [];
  readonly #numbers = new Map<string, number>();

  constructor() {
    this.numberOf(undefined, undefined);
  }

  /** `format` is `text` for text, which then stays text when its cell is edited. */
  numberOf(look: Look | undefined, format: string | undefined): number {
    const at = Object.keys(LOOKS).indexOf(look ?? 'plain');
    const xml = `<xf numFmtId="${this.#idOf(format)}" fontId="${at}" fillId="${at === 0 ? 0 : at + 1}" borderId="${at}" xfId="0" \
applyNumberFormat="1" applyFont="1" applyFill="1" applyBorder="1" applyAlignment="1"${format === 'text' ? ' quotePrefix="1"' : ''}>\
<alignment vertical="top"${alignmentOf(look, format)}/></xf>`;
    if (!this.#numbers.has(xml)) this.#numbers.set(xml, this.#numbers.size);
    return this.#numbers.get(xml) ?? 0;
  }

  get xml(): string {
    const looks = Object.values(LOOKS);
    const formats = this.#formats.map(
      (code, at) => `<numFmt numFmtId="${FIRST_OWN_FORMAT + at}" formatCode="${escaped(code)}"/>`,
    );
    const fonts = looks.map(
      ({ font = '', color = '000000' }) =>
        `<font>${font}<sz val="11"/><color rgb="FF${color}"/><name val="Calibri"/></font>`,
    );
    // The first two fills are the same in every workbook.
    const fills = ['none', 'gray125'].map(
      (pattern) => `<fill><patternFill patternType="${pattern}"/></fill>`,
    );
    for (const { fill } of looks.slice(1)) {
      const pattern = fill ? `"solid"><fgColor rgb="FF${fill}"/>` : '"none">';
      fills.push(`<fill><patternFill patternType=${pattern}</patternFill></fill>`);
    }
    const borders = looks.map(({ border, color = '999999' }) => {
      const sides = ['left', 'right', 'top', 'bottom'].map((side) =>
        border ? `<${side} style="${border}"><color rgb="FF${color}"/></${side}>` : `<${side}/>`,
      );
      return `<border>${sides.join('')}<diagonal/></border>`;
    });
    const lists = [
      counted('numFmts', formats),
      counted('fonts', fonts),
      counted('fills', fills),
      counted('borders', borders),
      counted('cellStyleXfs', ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>']),
      counted('cellXfs', [...this.#numbers.keys()]),
      counted('cellStyles', ['<cellStyle name="Normal" xfId="0" builtinId="0"/>']),
    ];
    return `${XML}<styleSheet ${NAMESPACES}>${lists.join('')}</styleSheet>`;
  }

  #idOf(format: string | undefined): number {
    if (format === undefined || format === 'text' || format === 'General') return 0;
    if (!this.#formats.includes(format)) this.#formats.push(format);
    return FIRST_OWN_FORMAT + this.#formats.indexOf(format);
  }
}

/** A number keeps its distance from the text in the next column. */
function alignmentOf(look: Look | undefined, format: string | undefined): string {
  if (format === undefined || look === 'link') return '';
  return format === 'text' ? ' wrapText="1"' : ' horizontal="right" indent="1"';
}

export interface SheetOutline {
  name: string;
  /** The range of its filter, such as `A1:G40`. */
  filter: string | undefined;
  hasNotes: boolean;
}

/** The parts that say which sheets there are. Sheets are numbered from 1. */
export function indexParts(sheets: SheetOutline[]): [path: string, xml: string][] {
  const contentType = (path: string, type: string): string =>
    `<Override PartName="/xl/${path}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const types = [contentType('workbook.xml', 'sheet.main'), contentType('styles.xml', 'styles')];
  const relations = [relation('styles', 'styles', 'styles.xml')];
  const names: string[] = [];
  const filters: string[] = [];
  for (const [index, { name, filter, hasNotes }] of sheets.entries()) {
    const number = index + 1;
    types.push(contentType(`worksheets/sheet${number}.xml`, 'worksheet'));
    if (hasNotes) types.push(contentType(`comments${number}.xml`, 'comments'));
    relations.push(relation(`rId${number}`, 'worksheet', `worksheets/sheet${number}.xml`));
    names.push(`<sheet name="${name}" sheetId="${number}" r:id="rId${number}"/>`);
    if (filter === undefined) continue;
    const range = filter.replace(/[A-Z]+|\d+/g, '$$$&');
    filters.push(
      `<definedName name="_xlnm._FilterDatabase" localSheetId="${index}" hidden="1">${name}!${range}</definedName>`,
    );
  }
  return [
    [
      '[Content_Types].xml',
      `${XML}<Types xmlns="${SCHEMAS}/package/2006/content-types">\
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>\
<Default Extension="vml" ContentType="application/vnd.openxmlformats-officedocument.vmlDrawing"/>\
<Default Extension="xml" ContentType="application/xml"/>${types.join('')}</Types>`,
    ],
    ['_rels/.rels', RELATIONS_TOP + relation('rId1', 'officeDocument', 'xl/workbook.xml') + RELATIONS_BOTTOM],
    [
      'xl/workbook.xml',
      `${XML}<workbook ${NAMESPACES}><bookViews><workbookView/></bookViews><sheets>${names.join('')}</sheets>\
<definedNames>${filters.join('')}</definedNames></workbook>`,
    ],
    ['xl/_rels/workbook.xml.rels', RELATIONS_TOP + relations.join('') + RELATIONS_BOTTOM],
  ];
}

export function relation(id: string, type: string, target: string): string {
  const mode = type === 'hyperlink' ? ' TargetMode="External"' : '';
  return `<Relationship Id="${id}" Type="${RELATIONS}/${type}" Target="${escaped(target)}"${mode}/>`;
}

/** Excel shows a note only if this older drawing format gives it a box. Shapes are numbered in blocks of 1,024. */
export function noteBoxesTop(firstShape: number, count: number): string {
  const blocks = Array.from(
    { length: Math.floor(count / 1024) + 1 },
    (_, at) => Math.floor(firstShape / 1024) + at,
  );
  return `<xml xmlns:v="urn:schemas-microsoft-com:vml" xmlns:o="urn:schemas-microsoft-com:office:office" xmlns:x="urn:schemas-microsoft-com:office:excel">\
<o:shapelayout v:ext="edit"><o:idmap v:ext="edit" data="${blocks.join(',')}"/></o:shapelayout>\
<v:shapetype id="_x0000_t202" coordsize="21600,21600" o:spt="202" path="m,l,21600r21600,l21600,xe">\
<v:stroke joinstyle="miter"/><v:path gradientshapeok="t" o:connecttype="rect"/></v:shapetype>`;
}

/** `row` and `column` count from 0. */
export function noteBox(shape: number, row: number, column: number): string {
  return `<v:shape id="_x0000_s${shape}" type="#_x0000_t202" style="position:absolute;width:320pt;height:160pt;visibility:hidden" fillcolor="#ffffe1">\
<v:textbox/><x:ClientData ObjectType="Note"><x:MoveWithCells/><x:SizeWithCells/><x:AutoFill>False</x:AutoFill>\
<x:Row>${row}</x:Row><x:Column>${column}</x:Column></x:ClientData></v:shape>`;
}

export function escaped(text: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('"', '&quot;');
}

function counted(tag: string, items: string[]): string {
  return items.length === 0 ? '' : `<${tag} count="${items.length}">${items.join('')}</${tag}>`;
}
