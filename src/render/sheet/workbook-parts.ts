/** The XML of a workbook that does not depend on its cells. */
const XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
const SCHEMAS = 'http://schemas.openxmlformats.org';
const MAIN = `xmlns="${SCHEMAS}/spreadsheetml/2006/main"`;
const RELATIONS = `${SCHEMAS}/officeDocument/2006/relationships`;

/** Positions in `cellXfs`. */
export const STYLES = { header: 1, text: 2, day: 3, dollars: 4 };

const STYLE_SHEET = `${XML}<styleSheet ${MAIN}>\
<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/><numFmt numFmtId="165" formatCode="&quot;$&quot;0.00##"/></numFmts>\
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>\
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>\
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>\
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>\
<cellXfs count="5">${format(0)}${format(0, 'fontId="1" applyFont="1" quotePrefix="1"')}${format(0, 'fontId="0" quotePrefix="1"')}\
${format(164)}${format(165)}</cellXfs></styleSheet>`;

export const SHEET_BOTTOM = '</sheetData></worksheet>';

/** With a frozen header. */
export function sheetTop(widths: number[]): string {
  const columns = widths.map(
    (width, at) => `<col min="${at + 1}" max="${at + 1}" width="${width}" customWidth="1"/>`,
  );
  return `${XML}<worksheet ${MAIN}><sheetViews><sheetView workbookViewId="0">\
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>\
<cols>${columns.join('')}</cols><sheetData>`;
}

export function sheetPath(index: number): string {
  return `worksheets/sheet${index + 1}.xml`;
}

export function fixedParts(sheetNames: string[]): [path: string, xml: string][] {
  const parts = [...sheetNames.map((_, index) => ['worksheet', sheetPath(index)]), ['styles', 'styles.xml']];
  const types = [['sheet.main', 'workbook.xml'], ...parts].map(
    ([type = '', path = '']) =>
      `<Override PartName="/xl/${path}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`,
  );
  const sheets = sheetNames.map(
    (name, at) => `<sheet name="${name}" sheetId="${at + 1}" r:id="rId${at + 1}"/>`,
  );
  return [
    [
      '[Content_Types].xml',
      `${XML}<Types xmlns="${SCHEMAS}/package/2006/content-types">\
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>\
<Default Extension="xml" ContentType="application/xml"/>${types.join('')}</Types>`,
    ],
    ['_rels/.rels', relations([['officeDocument', 'xl/workbook.xml']])],
    [
      'xl/workbook.xml',
      `${XML}<workbook ${MAIN} xmlns:r="${RELATIONS}"><bookViews><workbookView/></bookViews><sheets>${sheets.join('')}</sheets></workbook>`,
    ],
    ['xl/_rels/workbook.xml.rels', relations(parts)],
    ['xl/styles.xml', STYLE_SHEET],
  ];
}

function relations(targets: string[][]): string {
  const items = targets.map(
    ([type = '', path = ''], at) =>
      `<Relationship Id="rId${at + 1}" Type="${RELATIONS}/${type}" Target="${path}"/>`,
  );
  return `${XML}<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${items.join('')}</Relationships>`;
}

/** `quotePrefix` keeps text as text when its cell is edited. */
function format(numberFormat: number, more = 'fontId="0"'): string {
  return `<xf numFmtId="${numberFormat}" ${more} fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>`;
}
