/** The check: read the pages that were seen only in search, then judge each claim against its sources. */
import { positionsIn } from '../../core/job/columns.js';
import { researchRulesOf } from '../../core/job/research-rules.js';
import type { RunState } from '../../core/log/run-state.js';
import { costOf } from '../../core/log/side-runs.js';
import { plural } from '../../core/text.js';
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
  jsonJob,
  type Side,
  type SideTask,
  type TaskContext,
} from '../task.js';
import { type StoredSource, storedSourcesOf } from '../../evidence/stored-sources.js';
import type { Judgement } from '../../evidence/verdicts.js';
import { type CheckAbout, hashOf, type Sources, stateOf, urlsOf } from './claim-state.js';
import { groupsOf } from './groups.js';
import { looksLikePdf, type Page, pageAt, readJob, researchBehind } from './pages.js';
import { CHECK_SCHEMA, CHECK_SYSTEM, checkPrompt } from './prompts.js';
import { roomForEach, shorten } from './shorten.js';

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

export const check: SideTask<CheckAbout, CheckFindings> = {
  name: 'check',
  wantedBy: (_, terms) => terms.check && {},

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
        ...(researchRulesOf(run).usesPartialAnswer && { hashes: judged.map(hashOf) }),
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

function readsOf(sides: Side<CheckAbout>[], url: string): Side<CheckAbout>[] {
  return sides.filter(({ about }) => 'url' in about && about.url === url);
}

function hashOfList(run: RunState): string | undefined {
  return researchRulesOf(run).usesPartialAnswer ? hashOf(claimsOf(run, 'completed')) : undefined;
}

function modelOf({ terms, sides }: TaskContext<CheckAbout>): string {
  const last = sides.findLast(({ about }) => 'claims' in about)?.run;
  return last?.header ? last.model : (terms.check?.model ?? CHEAP_MODEL);
}
