/** How far the check of one claim has come, from the side runs so far. */
import { createHash } from 'node:crypto';
import { canonicalJson } from '../../core/text.js';
import type { ClaimInContext } from '../../evidence/claims.js';
import type { Judgement } from '../../evidence/verdicts.js';
import { canGoOn, howItEnded, outputOf, type Side } from '../task.js';
import type { Group } from './groups.js';
import { judge, unchecked } from './judge.js';
import type { Page, Unread } from './pages.js';
import type { CheckOutput } from './prompts.js';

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

export type Sources = Map<string, Page | Unread>;

interface ClaimState {
  judgement: Judgement;
  /** A new side run could give it a verdict. */
  needsJudging?: boolean;
  /** Nothing that is left to try could change it. */
  isFinal: boolean;
}

export function stateOf(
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
    const isFinal = side.run.result?.outcome.status === 'refused';
    return {
      judgement: unchecked(`The check ${howItEnded(side.run)}.`),
      // A request that cannot be resumed, for example because the API does not serve its model, is planned again.
      needsJudging: !isFinal && !canGoOn(side.run) && !side.wasTried,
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

export function hashOf(claims: ClaimInContext | ClaimInContext[]): string {
  return createHash('sha256').update(canonicalJson(claims)).digest('hex').slice(0, 16);
}

export function urlsOf({ evidence }: ClaimInContext): string[] {
  return [...new Set(evidence.flatMap(({ url }) => url ?? []))];
}
