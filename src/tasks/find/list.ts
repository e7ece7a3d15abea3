/** The last step of a search for a list: its items with their claims, and how the run has ended. It buys nothing. */
import type { CitedText, Claim } from '../../core/job/claims.js';
import { type BranchAbout, type DeepReport, deepReportOf } from '../../core/job/deep.js';
import {
  describeSearch,
  type FoundList,
  type ListStop,
  type SetAside,
  type StoredList,
} from '../../core/job/list.js';
import type { Note } from '../../core/job/notes.js';
import { listSettingsOf } from '../../core/job/research.js';
import type { Ending, Outcome } from '../../core/job/result.js';
import { RunState } from '../../core/log/run-state.js';
import { distinct } from '../../core/mapping.js';
import { escapeMarkdown, excerpt } from '../../core/text.js';
import { claimsOf } from '../../evidence/claims.js';
import { SeenUrls } from '../../evidence/seen-urls.js';
import { VERDICTS } from '../../evidence/verdicts.js';
import { branchName, branchNotes, endingWithout, listOf, notCoveredBy, pendingOf } from '../deep/ending.js';
import { droppedQuestions, gaps } from '../deep/questions.js';
import { endingOf, isUsable, hasFullContext } from '../deep/side-runs.js';
import { findingsOf, howItEnded, outputOf, type Side, type SideTask } from '../task.js';
import { type Entity, foundSoFar, itemsOf, type BranchRead, type Sighting, unseenIn } from './found.js';
import { reasonToStop } from './search.js';

/** A well-known name comes up in every branch, and each claim costs a check. */
const MOST_SIGHTINGS_SHOWN = 3;

const REASONS: Partial<Record<Entity['standing'], string>> = {
  disputed: 'Its sources disagree on whether it matches.',
  uncited: 'No cited claim shows that it matches.',
  unknown: 'The research could not tell whether it matches.',
  rejected: 'The research found that it does not match.',
};

export const list: SideTask<never, DeepReport> = {
  name: 'list',
  plan: () => [],

  async conclude(context) {
    const { run, sidesOf } = context;
    const branches = await sidesOf<BranchAbout>('branches');
    const merges = await sidesOf('merge');
    const found = await foundSoFar(context);
    const unread = unreadOf(branches, await sidesOf<BranchRead>('candidates'));
    const isFull = reasonToStop(run, found) === 'limit';
    const stop = isFull ? 'limit' : findingsOf(gaps, run)?.stopped;
    const ending = endingFor(stop, { branches, unread, merges, looks: await sidesOf('gaps') });
    const stopped = ending.status === 'completed' ? (stop ?? 'rounds') : null;

    const shown = new BranchEvidence(run, branches);
    const items = itemsOf(found)
      .slice(0, listSettingsOf(run.job)?.limit)
      .map((entity) => ({
        name: entity.name,
        url: shown.urlOf(entity),
        claims: shown.claimsOf(entity.proof),
      }));
    const setAside = (...standings: Entity['standing'][]): SetAside[] =>
      found.entities
        .filter(({ standing }) => standings.includes(standing))
        .map((each) => shown.setAside(each));
    const rest = {
      unsure: setAside('disputed', 'uncited', 'unknown'),
      rejected: setAside('rejected'),
      stopped,
      unseen: unseenIn(found) + itemsOf(found).length - items.length,
    };
    let position = 0;
    const placed = items.map((item) => ({ ...item, claims: item.claims.map(() => position++) }));
    const notCovered = notCoveredBy(run, unread);
    const findings: DeepReport = {
      passages: [...listText(items, rest), ...listOf('Not covered', notCovered)],
      list: { items: placed, ...rest },
      notCovered,
      notes: [...stepNotes(run, merges), ...branchNotes(branches)],
      pending: pendingOf(run, branches),
    };
    return { findings, ending, isWhole: ending.status === 'completed' };
  },
};

/** `claims` are the result's, with their verdicts. */
export function foundListOf(run: RunState, { status }: Outcome, claims: Claim[]): FoundList | undefined {
  const stored = deepReportOf(run)?.list;
  if (!stored) return undefined;
  const items = stored.items.map(({ claims: positions, ...item }) => {
    const own = positions.flatMap((position) => claims[position] ?? []);
    const verdict = VERDICTS.find((each) => own.some((claim) => claim.verdict === each)) ?? null;
    const { passage } = own.find((claim) => claim.verdict === 'contradicted') ?? {};
    return {
      ...item,
      evidence: own.flatMap(({ evidence }) => evidence),
      verdict,
      ...(passage !== undefined && { passage }),
    };
  });
  return { ...stored, items, stopped: stored.stopped ?? (status === 'aborted' ? 'budget' : null) };
}

/** What the branches hold for a candidate. The model that named it wrote no quote, and may have made up its URL. */
class BranchEvidence {
  readonly #seen: SeenUrls;
  readonly #claims: Map<string, Claim[]>;

  constructor(run: RunState, branches: Side<BranchAbout>[]) {
    this.#seen = new SeenUrls(
      run,
      branches.map((branch) => branch.run),
    );
    this.#claims = new Map(
      branches.map(({ id, run: branch }) => [
        id,
        claimsOf(branch).map(({ text, evidence }) => ({ text, evidence, verdict: null })),
      ]),
    );
  }

  urlOf({ proof, sightings }: Entity): string | null {
    return [...proof, ...sightings].flatMap(({ url }) => this.#seen.find(url ?? '') ?? [])[0] ?? null;
  }

  claimsOf(sightings: Sighting[]): Claim[] {
    const claims = sightings
      .slice(0, MOST_SIGHTINGS_SHOWN)
      .flatMap(({ branch, claims: positions }) =>
        positions.flatMap((at) => this.#claims.get(branch)?.[at] ?? []),
      );
    return distinct(claims);
  }

  setAside(entity: Entity): SetAside {
    const { name, sightings, standing } = entity;
    const telling = sightings.filter(({ match }) => match === (standing === 'unknown' ? 'unknown' : 'no'));
    const said = telling.find(({ reason }) => reason)?.reason ?? '';
    const cited = [...telling, ...sightings].filter(({ claims }) => claims.length > 0);
    return {
      name,
      url: this.urlOf(entity),
      evidence: this.claimsOf(cited).flatMap(({ evidence }) => evidence),
      reason: excerpt(`${REASONS[standing] ?? ''} ${said}`, 400),
    };
  }
}

/** For each branch whose candidates are not in the list: the branch or the reading of it, whichever gave nothing. */
function unreadOf(branches: Side<BranchAbout>[], readings: Side<BranchRead>[]): Side<BranchAbout>[] {
  return branches.flatMap((branch) => {
    if (!isUsable(branch)) return branch;
    const { run = new RunState(branch.id) } = readings.find(({ about }) => about.branch === branch.id) ?? {};
    return outputOf(run) === undefined ? { ...branch, run } : [];
  });
}

function endingFor(
  stop: ListStop | undefined,
  sides: Record<'branches' | 'unread', Side<BranchAbout>[]> & Record<'merges' | 'looks', Side<unknown>[]>,
): Ending {
  const { branches, unread, merges, looks } = sides;
  // A look for duplicates that failed gives only a warning. One that was stopped leaves the list unfinished.
  const unmerged = merges.filter(({ run }) => ['aborted', 'cancelled'].includes(endingOf(run).status));
  const missing = unread.filter((branch) => !hasFullContext(branch) || unread.length === branches.length);
  const undone = endingWithout([
    ...missing.map((branch) => {
      const name = branchName(branch, branches);
      return { name: branch.run.id === branch.id ? name : `The reading of ${name}`, run: branch.run };
    }),
    ...unmerged.map(({ run }) => ({ name: 'The look for duplicates', run })),
  ]);
  if (undone && !(stop === 'limit' && undone.status === 'aborted')) return undone;
  if (branches.length > 0 && unread.length === branches.length) return { status: 'refused' };
  if (stop) return { status: 'completed' };
  // If a look for more was not made, or its questions were not researched, the money had run out.
  const look = endingOf(looks.at(-1)?.run);
  if (look.status === 'refused') return { status: 'completed' };
  return look.status === 'completed' ? { status: 'aborted', reason: 'max_cost' } : look;
}

function* stepNotes(run: RunState, merges: Side<unknown>[]): Generator<Note> {
  yield* findingsOf(gaps, run)?.notes.filter(({ kind }) => kind === 'gap_search_failed') ?? [];
  for (const question of droppedQuestions(run)) yield { kind: 'question_dropped', question };
  const failed = merges.find((side) => outputOf(side.run) === undefined);
  if (failed) yield { kind: 'duplicates_unjudged', why: howItEnded(failed.run) };
}

/** The list as the text of an answer, so that it is printed, checked and asked about like any other. */
function listText(items: { name: string; claims: Claim[] }[], rest: Omit<StoredList, 'items'>): CitedText[] {
  const body: CitedText = { text: '', claims: [] };
  for (const { name, claims } of items) {
    body.text += `- **${escapeMarkdown(name)}**:`;
    for (const claim of claims) {
      const text = excerpt(claim.text, claim.text.length);
      body.text += ` ${text}`;
      body.claims.push({ ...claim, text, end: body.text.length });
    }
    body.text += '\n';
  }
  const unsure = rest.unsure.map(({ name, reason }) => `${name}: ${reason}`);
  return [{ text: describeSearch({ ...rest, items }), claims: [] }, body, ...listOf('Unsure', unsure)];
}
