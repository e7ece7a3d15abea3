import { defineSearchAttributeKey, type SearchAttributePair } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { PoolSettings } from '../core/pool/protocol.js';
import type { LoopState } from '../core/conversation/loop-state.js';
import type { Branch, Outcome, Status } from '../core/job/result.js';
import type { ShownEnding } from '../core/protocol.js';
import type { SearchAttribute } from '../core/search-attributes.js';
import { dollars, escapeMarkdown, excerpt } from '../core/text.js';
import { promptTokens, toUsd } from '../core/usage.js';
import { type RunSettings, takesStep } from './older-histories.js';

const STATUS = defineSearchAttributeKey('LonghaulStatus' satisfies SearchAttribute, 'KEYWORD');
const STOP_REASON = defineSearchAttributeKey('LonghaulStopReason' satisfies SearchAttribute, 'KEYWORD');
const COST = defineSearchAttributeKey('LonghaulCostUsd' satisfies SearchAttribute, 'DOUBLE');
const TAG = defineSearchAttributeKey('LonghaulTag' satisfies SearchAttribute, 'KEYWORD');
const ATTENTION = defineSearchAttributeKey('LonghaulAttention' satisfies SearchAttribute, 'KEYWORD');

const QUESTION_CHARACTERS = 160;

/**
 * The attributes to start a child with. Setting them at the start adds no event to its history, unlike a later update.
 */
export function attributesAtStart(pool: PoolSettings, ownTag?: string): SearchAttributePair[] | undefined {
  if (!pool.searchable) return undefined;
  const tag = ownTag ?? workflowInfo().typedSearchAttributes.get(TAG);
  return [{ key: STATUS, value: 'running' }, ...(tag === undefined ? [] : [{ key: TAG, value: tag }])];
}

/** A branch of a deep run, with the round that planned it. Its question is empty when previews are off. */
type ShownBranch = Branch & { round?: number };

/** What the Temporal UI shows of a run: its live details, its ending, and the attributes by which it is found. */
export class RunVisibility {
  #indexedAt = workflowInfo().typedSearchAttributes.get(STATUS) === 'running' ? Date.now() : -Infinity;
  #latest: { status: Status | 'running'; loop: LoopState; outcome?: Outcome } & ShownEnding;
  #branches: ShownBranch[] = [];

  constructor(private readonly settings: RunSettings) {
    this.#latest = { status: 'running', loop: settings.tally };
  }

  show(status: Status | 'running', loop: LoopState, outcome?: Outcome, ending?: ShownEnding): void {
    this.#latest = { status, loop, outcome, ...ending };
    this.#showDetails();
    this.#index();
    // The UI gets details from a worker, and the memo from the server.
    if (outcome && takesStep(this.settings, 'ending-memo')) this.#rememberEnding();
  }

  /** A deep run's plan, in the order planned. This adds nothing to the history, so call it freely. */
  showBranches(branches: ShownBranch[]): void {
    this.#branches = branches;
    this.#showDetails();
  }

  get #costUsd(): number {
    const { loop, outcome } = this.#latest;
    return outcome?.costUsd ?? this.#branches.reduce((sum, { costUsd }) => sum + costUsd, toUsd(loop.micros));
  }

  /** The figures that follow the status: progress, cost and tokens. */
  get #figures(): string {
    const { loop, outcome } = this.#latest;
    const { limits } = this.settings;
    const usage = outcome?.usage ?? loop.usage;
    const isDeep = this.#branches.length > 0;
    const done = this.#branches.filter(({ status }) => status === 'completed').length;
    return [
      outcome && 'reason' in outcome ? ` (${outcome.reason})` : '',
      isDeep
        ? `${done} of ${this.#branches.length} branches completed`
        : `segment ${loop.segments} of at most ${limits.maxContinuations + 1}`,
      // The limit here is that of the research alone, and an ending's cost includes the tasks after it.
      dollars(this.#costUsd) + (outcome ? '' : ` of ${dollars(limits.maxCostUsd)}`),
      // Until it ends, a deep run's tokens are known only to its branches.
      ...(isDeep && !outcome
        ? []
        : [
            `${promptTokens(usage)} tokens in, ${usage.outputTokens} out`,
            `${usage.webSearchRequests} searches`,
          ]),
    ].join(' · ');
  }

  #showDetails(): void {
    const headline = `**${this.#latest.status}**${escapeMarkdown(this.#figures)}`;
    setCurrentDetails([headline, ...planTree(this.#branches, true)].join('\n'));
  }

  #rememberEnding(): void {
    const toReview = this.#latest.plan?.map(
      ({ question }, index) => `- Question ${index + 1}${question && ` · ${question}`}`,
    );
    const plan = toReview ? ['Plan, waiting for review', ...toReview] : planTree(this.#branches, false);
    upsertMemo({ ending: this.#latest.status + this.#figures, ...(plan.length > 0 && { plan }) });
  }

  /** Each update of the search attributes is an event and a database write, so they are updated only now and then. */
  #index(): void {
    const { status, loop, outcome, attention } = this.#latest;
    const { pace, searchable, searchTag } = this.settings;
    if (!searchable || (!outcome && Date.now() - this.#indexedAt < pace.indexEveryMs)) return;
    this.#indexedAt = Date.now();
    const stopReason = outcome?.stopReason ?? loop.last?.stopReason ?? null;
    upsertSearchAttributes([
      { key: STATUS, value: status },
      { key: COST, value: this.#costUsd },
      ...(stopReason === null ? [] : [{ key: STOP_REASON, value: stopReason }]),
      ...(searchTag === undefined ? [] : [{ key: TAG, value: searchTag }]),
      ...(attention === undefined ? [] : [{ key: ATTENTION, value: attention }]),
    ]);
  }
}

/** Each round, and under it its branches. The UI runs nested lists together, so a round is a heading. */
function planTree(branches: ShownBranch[], asMarkdown: boolean): string[] {
  return branches.flatMap(({ round = 0, status, costUsd, question }, index) => {
    const opensRound = index === 0 || round !== (branches[index - 1]?.round ?? 0);
    const heading = round === 0 ? 'Plan' : `Gaps, round ${round}`;
    const facts = `- Branch ${index + 1} · ${status} · ${dollars(costUsd)}`;
    const text = excerpt(question, QUESTION_CHARACTERS);
    // The UI makes a link of any URL that is not code, and the model wrote this text.
    const shown = asMarkdown ? `\`${text.replaceAll('`', "'")}\`` : text;
    return [
      ...(opensRound ? [asMarkdown ? `\n**${heading}**\n` : heading] : []),
      (asMarkdown ? escapeMarkdown(facts) : facts) + (text && ` · ${shown}`),
    ];
  });
}
