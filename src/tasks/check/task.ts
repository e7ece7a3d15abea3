/** The check: read the pages that were seen only in search, then judge each claim against its sources. */
import { createHash } from 'node:crypto';
import { positionsIn } from '../../core/job/columns.js';
import type { RunState } from '../../core/log/run-state.js';
import { costOf } from '../../core/log/side-runs.js';
import { canonicalJson, plural } from '../../core/text.js';
import { type ClaimInContext, claimsOf } from '../../evidence/claims.js';
import { valueClaimsOf } from '../cells/copy.js';
import { type Filling, storedFilling, wasAdded } from '../cells/filling.js';
import { wantedColumns } from '../cells/helpers.js';
import { CHEAP_MODEL } from '../../core/job/job.js';
import {
  canGoOn,
  type Conclusion,
  type Draft,
  findingsOf,
  howItEnded,
  jsonJob,
  outputOf,
  type Side,
  type SideTask,
  type TaskContext,
} from '../task.js';
import { type StoredSource, storedSourcesOf } from '../../evidence/stored-sources.js';
import type { Judgement } from '../../evidence/verdicts.js';
import { type Group, groupsOf } from './groups.js';
import { judge, unchecked } from './judge.js';
import { looksLikePdf, type Page, pageAt, readJob, type Unread } from './pages.js';
import { CHECK_SCHEMA, CHECK_SYSTEM, type CheckOutput, checkPrompt } from './prompts.js';
import { researchBehind } from './research.js';
import { shorten } from './shorten.js';

/** What one request may hold of one page and of all, in characters. The total stays under long-context prices. */
const ROOM = { page: 60_000, request: 240_000 };

interface Read {
  url: string;
}

interface Judging extends Group {
  /** The pages that were shortened to fit. */
  shortened: string[];
  /** For a list: the hashes of the claims. They replace `claims`, because positions change when a list grows. */
  hashes?: string[];
}

export type CheckAbout = Read | Judging;

export interface CheckFindings {
  model: string;
  /** By position in the result's claims. */
  verdicts: Judgement[];
  /** Of "column: value", for each cell whose value is no plain copy, by the cell's position. */
  values?: Partial<Record<number, Judgement>>;
  /** For a list: the hash of the claims that `verdicts` are of. */
  ofList?: string;
  /** The pages that the check fetched. Their text is in its side runs. */
  pages: { url: string; retrievedAt: string | null }[];
}

interface ClaimState {
  judgement: Judgement;
  /** A new side run could give it a verdict. */
  needsJudging?: boolean;
  /** Nothing that is left to try could change it. */
  isFinal: boolean;
}

export const check: SideTask<CheckAbout, CheckFindings> = {
  name: 'check',
  wantedBy: (_, terms) => terms.check && { option: '--check' },

  additions(run) {
    const checked = findingsOf(check, run);
    if (!checked || checked.ofList !== hashOfList(run)) return {};
    const { verdicts, model, pages } = checked;
    return { verdicts, check: { model, costUsd: costOf(run.sideRuns.of({ task: 'check' })), pages } };
  },

  /** A column that was added since can have a value to judge. 0.2.0 judged none, and its checks stand as they are. */
  isDone(run, terms) {
    const record = run.sideRuns.resultOf({ task: 'check' });
    if (!record?.isWhole) return false;
    const { values, ofList } = record.findings as CheckFindings;
    if (ofList !== hashOfList(run)) return false;
    const filling = storedFilling(run);
    const wanted = positionsIn(filling.columns, wantedColumns(run, terms));
    return [...valueClaimsOf(filling, claimsOf(run, 'completed')).keys()]
      .filter((position) => wanted.includes(position))
      .every((position) => (values ? position in values : !wasAdded(run, position)));
  },

  plan: (context) => planCheck(context, storedFilling(context.run)),
  conclude: (context) => concludeCheck(context, storedFilling(context.run)),
};

/** `filling` is the cells that were read from the run's answer. */
export async function planCheck(
  context: TaskContext<CheckAbout>,
  filling: Filling,
): Promise<Draft<CheckAbout>[]> {
  const { run, sides } = context;
  const { claims, sources, stored } = await materialOf(context, filling);
  const model = context.terms.check?.model;
  // A page needs no new read if one can still be resumed, or was tried in this execution.
  const isCovered = (url: string): boolean =>
    readsOf(sides, url).some((side) => side.wasTried || canGoOn(side.run));
  const unread = [...sources].filter(
    ([url, source]) => 'problem' in source && source.isWorthFetching && !isCovered(url),
  );
  const evidence = [...claims.values()].flatMap((claim) => claim.evidence);
  const reads = unread.map(([url]) => ({
    name: 'read',
    label: 'Read a cited page',
    about: { url },
    job: readJob(url, run.job, looksLikePdf(url, evidence, stored)),
  }));
  // PDFs come last, because one of them can cost as much as hundreds of pages.
  if (reads.length > 0)
    return reads.sort((a, b) => Number(a.job.expectsPdf ?? 0) - Number(b.job.expectsPdf ?? 0));

  const open = [...claims].filter(([index, claim]) => stateOf(index, claim, sources, sides).needsJudging);
  const readable = (claim: ClaimInContext): string[] =>
    urlsOf(claim).filter((url) => 'text' in (sources.get(url) ?? {}));
  return groupsOf(new Map(open.map(([index, claim]) => [index, readable(claim)]))).map((group) => {
    const judged = group.claims.flatMap((index) => claims.get(index) ?? []);
    const pages = group.urls.map((url) => sources.get(url) as Page);
    const room = roomForEach(pages);
    const sent = pages.map((page) => ({
      ...page,
      text: shorten(
        page.text,
        judged.filter((claim) => urlsOf(claim).includes(page.url)),
        room,
      ),
    }));
    return {
      name: 'check',
      label: `Check ${plural(judged.length, 'claim')}`,
      about: {
        ...group,
        shortened: pages.filter(({ text }) => text.length > room).map(({ url }) => url),
        ...(run.job.research.kind === 'list' && { hashes: judged.map(hashOf) }),
      },
      job: jsonJob({
        model,
        system: CHECK_SYSTEM,
        prompt: checkPrompt(sent, judged),
        outputSchema: CHECK_SCHEMA,
      }),
    };
  });
}

export async function concludeCheck(
  context: TaskContext<CheckAbout>,
  filling: Filling,
): Promise<Conclusion<CheckFindings>> {
  const { claims, ofAnswer, sources } = await materialOf(context, filling);
  const states = [...claims].map(([index, claim]) => ({
    index,
    ...stateOf(index, claim, sources, context.sides),
  }));
  const pages = [...sources].flatMap(([url, source]) =>
    'text' in source && readsOf(context.sides, url).length > 0
      ? { url, retrievedAt: source.retrievedAt }
      : [],
  );
  const ofList = hashOfList(context.run);
  return {
    findings: {
      model: modelOf(context),
      verdicts: states.slice(0, ofAnswer).map(({ judgement }) => judgement),
      values: Object.fromEntries(
        states.slice(ofAnswer).map(({ index, judgement }) => [index - ofAnswer, judgement]),
      ),
      pages,
      ...(ofList !== undefined && { ofList }),
    },
    isWhole: states.every(({ isFinal }) => isFinal),
  };
}

type Sources = Map<string, Page | Unread>;

interface Material {
  /** The answer's by position, and after them "column: value" for the cells, each at a number that never changes. */
  claims: Map<number, ClaimInContext>;
  /** How many are the answer's. */
  ofAnswer: number;
  sources: Sources;
  /** All that the research fetched, cited or not. */
  stored: StoredSource[];
}

async function materialOf(
  { run, sides, load }: TaskContext<CheckAbout>,
  filling: Filling,
): Promise<Material> {
  const own = claimsOf(run, 'completed');
  const claims = new Map(own.entries());
  for (const [position, claim] of valueClaimsOf(filling, own)) claims.set(own.length + position, claim);
  const urls = new Set(own.flatMap(urlsOf));
  const stored = storedSourcesOf(...(await researchBehind(run, urls, load)));
  const sources: Sources = new Map();
  for (const url of urls)
    sources.set(
      url,
      await pageAt(
        url,
        stored.get(url),
        readsOf(sides, url).map((side) => side.run),
      ),
    );
  return { claims, ofAnswer: own.length, sources, stored: [...stored.values()] };
}

function stateOf(
  index: number,
  claim: ClaimInContext,
  sources: Sources,
  sides: Side<CheckAbout>[],
): ClaimState {
  const cited = urlsOf(claim).flatMap((url) => sources.get(url) ?? []);
  const pages = cited.filter((source) => 'text' in source);
  const unread = cited.filter((source) => 'problem' in source);
  if (claim.evidence.some(({ url }) => url === null))
    unread.push({ problem: 'is unknown', isWorthFetching: false });
  const mayReadMore = unread.some(({ isWorthFetching }) => isWorthFetching);
  if (pages.length === 0)
    return {
      judgement: unchecked(`The source ${unread[0]?.problem ?? 'is unknown'}.`),
      isFinal: !mayReadMore,
    };

  const hash = hashOf(claim);
  const numberIn = ({ claims, hashes }: Judging): number =>
    (hashes?.indexOf(hash) ?? claims.indexOf(index)) + 1;
  const side = sides.findLast(
    (each): each is Side<Judging> => 'claims' in each.about && numberIn(each.about) > 0,
  );
  if (!side)
    return {
      judgement: unchecked('The check was stopped before it came to this claim.'),
      needsJudging: true,
      isFinal: false,
    };
  const output = outputOf(side.run) as CheckOutput | undefined;
  if (!output) {
    // A request that cannot be resumed, for example because the API does not serve its model, is planned again.
    const isHopeless = !canGoOn(side.run) && side.run.result?.outcome.status !== 'refused';
    const isFinal = side.run.result?.outcome.status === 'refused';
    return {
      judgement: unchecked(`The check ${howItEnded(side.run)}.`),
      needsJudging: isHopeless && !side.wasTried,
      isFinal,
    };
  }
  const { urls, shortened } = side.about;
  const said = output.verdicts.filter(({ claim: number }) => number === numberIn(side.about));
  if (said.length === 0)
    return {
      judgement: unchecked('The checker gave no verdict.'),
      needsJudging: !side.wasTried,
      isFinal: false,
    };

  const judgement = judge({
    claim: claim.text,
    said,
    cited: claim.evidence,
    pages,
    unread,
    isWhole: ({ url }) => urls.includes(url) && !shortened.includes(url),
  });
  const hasNewPage = judgement.verdict === 'unchecked' && pages.some(({ url }) => !urls.includes(url));
  return {
    judgement,
    needsJudging: hasNewPage,
    isFinal: judgement.verdict !== 'unchecked' || !(hasNewPage || mayReadMore),
  };
}

/** How many characters each page may have in a request. What short pages do not use goes to the long ones. */
function roomForEach(pages: Page[]): number {
  let left = ROOM.request;
  for (const [index, length] of pages
    .map(({ text }) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    const share = Math.floor(left / (pages.length - index));
    if (length > share) return Math.min(share, ROOM.page);
    left -= length;
  }
  return ROOM.page;
}

function readsOf(sides: Side<CheckAbout>[], url: string): Side<CheckAbout>[] {
  return sides.filter(({ about }) => 'url' in about && about.url === url);
}

function hashOf(claims: ClaimInContext | ClaimInContext[]): string {
  return createHash('sha256').update(canonicalJson(claims)).digest('hex').slice(0, 16);
}

function hashOfList(run: RunState): string | undefined {
  return run.job.research.kind === 'list' ? hashOf(claimsOf(run, 'completed')) : undefined;
}

function urlsOf({ evidence }: ClaimInContext): string[] {
  return [...new Set(evidence.flatMap(({ url }) => url ?? []))];
}

function modelOf({ terms, sides }: TaskContext<CheckAbout>): string {
  const last = sides.findLast(({ about }) => 'claims' in about)?.run;
  return last?.header ? last.model : (terms.check?.model ?? CHEAP_MODEL);
}
