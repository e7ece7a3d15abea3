import { blocks } from '../../src/testing/index.js';

/** The top-level property of the JSON that a request asks for, by which a side run is known. */
export const shapeOf = ({ body }) => Object.keys(body.output_config?.format?.schema.properties ?? {})[0];
export const urlToRead = ({ prompt }) => /^Fetch (\S+)$/.exec(prompt)?.[1];
export const claimsIn = ({ prompt }) =>
  [...prompt.matchAll(/<claim [^>]*>\n(.*)\n/g)].map(([, text]) => text);
export const json = (value, more) => ({ content: [blocks.text(JSON.stringify(value))], ...more });

/** A checker that says of each claim what `said` has for it: a verdict and a quote. */
export function verdictsFor(request, said, more) {
  const verdicts = claimsIn(request).flatMap((text, index) =>
    said[text] ? { claim: index + 1, verdict: said[text][0], quote: said[text][1] ?? '' } : [],
  );
  return json({ verdicts }, more);
}

/** A PDF with one line of text on each page. `bytes` of padding stand for its pictures. */
export function pdfOf(text, { pages = 1, bytes = 0 } = {}) {
  const stream = `BT /F1 12 Tf 20 700 Td (${text}) Tj ET`;
  const page =
    '<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 3 0 R /Resources << /Font << /F1 4 0 R >> >> >>';
  const kids = Array.from({ length: pages }, (_, index) => `${index + 5} 0 R`);
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    `<< /Type /Pages /Kids [${kids.join(' ')}] /Count ${pages} >>`,
    `<< /Length ${stream.length} >>\nstream\n${stream}\nendstream`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    ...kids.map(() => page),
  ];
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return Buffer.from(`%PDF-1.4\n%${'x'.repeat(bytes)}\n${body}trailer\n<< /Root 1 0 R >>\n%%EOF`);
}
