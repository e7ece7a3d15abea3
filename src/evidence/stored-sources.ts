/** The text of each source, as far as a run's log holds it. */
import type { Source } from '../core/job/claims.js';
import type { RunState } from '../core/log/run-state.js';
import { type Document, Documents } from './documents.js';

/** What a run's log holds of one source. It has either `text` or `pdf`. */
export interface StoredSource extends Source {
  text?: string;
  pdf?: Uint8Array;
  /** When the API read the page, which is earlier than the run if it came from the API's cache. */
  retrievedAt: string | null;
  /** The source may say more than this, so what is missing here proves nothing. */
  mayBeCut: boolean;
}

/** A low estimate, which only dense text such as a table of figures reaches. Prose has about twice as many. */
const FEWEST_BYTES_PER_TOKEN = 2;

/** By URL. A page that was only seen in a web search is not here: the API gives no text of it. */
export function storedSourcesOf(...runs: RunState[]): Map<string, StoredSource> {
  const stored = new Map<string, StoredSource>();
  for (const [document, run] of documentsIn(runs)) {
    const { url, title, text, pdfBase64, retrievedAt } = document;
    const source = { url, title, retrievedAt, mayBeCut: mayBeCut(document, run) };
    const earlier = stored.get(url);
    if (pdfBase64 !== undefined) {
      stored.set(url, { ...source, pdf: new Uint8Array(Buffer.from(pdfBase64, 'base64')) });
    } else if (text !== undefined && !earlier) {
      stored.set(url, { ...source, text });
    } else if (text !== undefined && earlier?.text !== undefined && !earlier.text.includes(text)) {
      // The answer may rest on either copy.
      earlier.text += `\n\n${text}`;
      earlier.mayBeCut &&= source.mayBeCut;
    }
  }
  return stored;
}

function* documentsIn(runs: RunState[]): Generator<[Document, RunState]> {
  for (const run of runs) {
    const { indexed, searchResults } = new Documents(run);
    for (const document of [...indexed, ...searchResults]) yield [document, run];
  }
}

function mayBeCut({ kind, url, text }: Document, { job }: RunState): boolean {
  // A tool gives excerpts of a web page.
  if (kind === 'search_result') return /^https?:/i.test(url);
  if (kind === 'attachment' || text === undefined) return false;
  // The API does not say when it has cut a page at `max_content_tokens`.
  const tool = job.params.tools?.find((each) => 'max_content_tokens' in each);
  const limit = tool && 'max_content_tokens' in tool ? tool.max_content_tokens : undefined;
  return Buffer.byteLength(text) >= (limit ?? Infinity) * FEWEST_BYTES_PER_TOKEN;
}
