/** The text that claims are checked against: what the run's log holds, and what side runs have fetched since. */
import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta';
import { isServerCall } from '../../core/conversation/blocks.js';
import type { Evidence, Source } from '../../core/job/claims.js';
import type { FrozenJob, PinnedJob } from '../../core/job/job.js';
import type { RunState } from '../../core/log/run-state.js';
import { excerpt, isBlank } from '../../core/text.js';
import { canGoOn, howItEnded } from '../task.js';
import { type StoredSource, storedSourcesOf } from '../../evidence/stored-sources.js';
import { READ_SYSTEM, readPrompt } from './prompts.js';

export interface Page extends Source {
  text: string;
  retrievedAt: string | null;
  mayBeCut: boolean;
}

/** A source whose text is missing. `problem` completes the sentence "The source …". */
export interface Unread {
  problem: string;
  /** A fetch could still get it. */
  isWorthFetching: boolean;
}

/** The API's limit for a fetch. */
const LONGEST_URL = 250;
const PASSING_ERRORS = ['too_many_requests', 'unavailable'];
/** In an address or a title. Many sites serve PDFs from a script or a file store, with no extension. */
const PDF_SIGNS = {
  url: /pdf|download|attachment|bitstream|viewcontent|static-files|get_?(file|doc)|\/(files?|documents?|uploads)\//i,
  title: /pdf|\.(docx?|pptx?|indd)$|^Microsoft (Word|PowerPoint) - /i,
};

/**
 * The runs whose logs hold the pages behind an answer. A report's writer saw only quotes, so its own log has none.
 * Notes that quote none of `urls` are passed over, so that a question about a batch does not read all of it.
 */
export async function researchBehind(
  run: RunState,
  urls: Set<string>,
  load: (id: string) => Promise<RunState>,
): Promise<RunState[]> {
  // It has been pruned, so its pages are fetched again.
  if (!run.header) return [];
  const ids = runsItRestsOn(run, urls);
  if (!ids) return [run];
  const research: RunState[] = [];
  for (const id of new Set(ids)) research.push(...(await researchBehind(await load(id), urls, load)));
  return research;
}

/** Undefined for a run that did its own research. */
function runsItRestsOn(
  { job: { research }, lineage, sideRuns }: RunState,
  urls: Set<string>,
): string[] | undefined {
  switch (research.kind) {
    case 'reading':
      return research.parts
        .flat()
        .flatMap(({ runId, evidence }) => (evidence.some(({ url }) => urls.has(url ?? '')) ? runId : []));
    case 'deep':
    case 'list':
      return sideRuns.of({ task: 'branches' }).map(({ id }) => id);
    case 'conversation': {
      const parent = lineage[0]?.header?.parent;
      return parent?.task === 'write' ? [parent.id] : undefined;
    }
  }
}

/** `stored` is the source as the research kept it, and `reads` are the side runs that were to fetch it. */
export async function pageAt(
  url: string,
  stored: StoredSource | undefined,
  reads: RunState[],
): Promise<Page | Unread> {
  const source = stored ?? reads.map((read) => fetchedBy(read, url)).find(Boolean);
  if (source) {
    const text = source.pdf ? await textOfPdf(source.pdf) : (source.text ?? '');
    const { title, retrievedAt, mayBeCut } = source;
    if (!isBlank(text)) return { url, title, text, retrievedAt, mayBeCut };
    return {
      problem: source.pdf ? 'is a PDF with no text that can be read' : 'is empty',
      isWorthFetching: false,
    };
  }
  if (!/^https?:\/\/\S+$/i.test(url) || url.length > LONGEST_URL)
    return { problem: 'has no address that can be fetched', isWorthFetching: false };

  const read = reads.at(-1);
  if (!read) return { problem: 'was not fetched, because the check was stopped', isWorthFetching: true };
  const code = errorCodeOf(read);
  if (code !== undefined)
    return {
      problem: `could not be fetched (${excerpt(code, 60)})`,
      isWorthFetching: PASSING_ERRORS.includes(code),
    };
  if (read.result?.outcome.status === 'completed')
    return { problem: 'was not fetched by the model', isWorthFetching: true };
  // One lost attempt uses up the money of a read that expects a PDF.
  const hasBrokenOff = read.result?.overview.reason === 'max_cost' && read.result.outcome.lost.attempts > 0;
  const ending = hasBrokenOff ? 'broke off' : howItEnded(read);
  return { problem: `was not read: the fetch ${ending}`, isWorthFetching: canGoOn(read) };
}

/** Going by its address, by what the answer cites of it, and by the files that the research fetched from the same folder. */
export function looksLikePdf(url: string, evidence: Evidence[], stored: StoredSource[]): boolean {
  const folderOf = (address: string): string => address.replace(/[^/?#]*([?#].*)?$/, '');
  const cited = evidence.filter((each) => each.url === url);
  return (
    PDF_SIGNS.url.test(url) ||
    cited.some(({ title, page }) => page !== undefined || PDF_SIGNS.title.test(title)) ||
    stored.some((source) => source.pdf && folderOf(source.url) === folderOf(url))
  );
}

/** The job of a side run that fetches one page, under the domain rules of the parent's web tools. */
export function readJob(url: string, parent: FrozenJob, expectsPdf: boolean): PinnedJob {
  const lists = (parent.params.tools ?? []).filter(hasDomains);
  const { allowed_domains: domains, blocked_domains: blockDomains } =
    lists.find(({ name }) => name === 'web_fetch') ?? lists[0] ?? {};
  return {
    system: READ_SYSTEM,
    prompt: readPrompt(url),
    serverTools: ['web_fetch'],
    tools: [],
    domains: domains ?? undefined,
    blockDomains: blockDomains ?? undefined,
    maxTokens: 2000,
    effort: 'low',
    cache: 'none',
    // The API puts no limit on the tokens of a PDF, so one must never be sent back and paid for again.
    endsAfterFetch: true,
    expectsPdf: expectsPdf || undefined,
  };
}

function hasDomains(
  tool: BetaToolUnion,
): tool is Extract<BetaToolUnion, { name: 'web_fetch' | 'web_search' }> {
  return Boolean(
    ('allowed_domains' in tool && tool.allowed_domains) ||
    ('blocked_domains' in tool && tool.blocked_domains),
  );
}

/** After a redirect the result has another URL, so the page is known by the call that asked for it. */
function fetchedBy(read: RunState, url: string): StoredSource | undefined {
  if (!read.header) return undefined;
  const content = read.conversation.blocks;
  const calls = content
    .filter(isServerCall)
    .filter(({ input }) => (input as { url?: unknown } | null)?.url === url);
  const landedAt = content.flatMap((block) =>
    block.type === 'web_fetch_tool_result' &&
    'url' in block.content &&
    calls.some(({ id }) => id === block.tool_use_id)
      ? block.content.url
      : [],
  );
  return storedSourcesOf(read).get(landedAt[0] ?? url);
}

function errorCodeOf({ conversation }: RunState): string | undefined {
  return conversation.blocks
    .flatMap((block) =>
      block.type === 'web_fetch_tool_result' && 'error_code' in block.content ? block.content.error_code : [],
    )
    .at(-1);
}

/** Empty for a scan, and for a file that is damaged or locked. */
async function textOfPdf(pdf: Uint8Array): Promise<string> {
  const { extractText, getDocumentProxy } = await import('unpdf');
  try {
    const document = await getDocumentProxy(pdf.slice(), { verbosity: 0 });
    return (await extractText(document).finally(() => document.destroy())).text.join('\n\n');
  } catch {
    return '';
  }
}
