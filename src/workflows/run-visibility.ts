import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { OpenedRun } from '../core/protocol.js';
import type { Outcome, Status } from '../core/result.js';
import type { SEARCH_ATTRIBUTES } from '../core/search-attributes.js';
import type { LoopState } from '../core/loop-state.js';
import { dollars, escapeMarkdown } from '../core/text.js';
import { promptTokens, toUsd } from '../core/usage.js';

type Name = keyof typeof SEARCH_ATTRIBUTES;
const STATUS = defineSearchAttributeKey('LonghaulStatus' satisfies Name, 'KEYWORD');
const STOP_REASON = defineSearchAttributeKey('LonghaulStopReason' satisfies Name, 'KEYWORD');
const COST = defineSearchAttributeKey('LonghaulCostUsd' satisfies Name, 'DOUBLE');

/** For a workflow's start, which is free, unlike a later update. */
export const INDEXED_AS_RUNNING = [{ key: STATUS, value: 'running' }];

/** What the Temporal UI shows of a run: its live details, and the attributes by which it is found. */
export class RunVisibility {
  #indexedAt = workflowInfo().typedSearchAttributes.get(STATUS) === 'running' ? Date.now() : -Infinity;

  constructor(private readonly settings: OpenedRun) {}

  show(status: Status | 'running', loop: LoopState, outcome?: Outcome): void {
    const { limits, pace, searchable } = this.settings;
    const costUsd = outcome?.costUsd ?? toUsd(loop.micros);
    const stopReason = outcome?.stopReason ?? loop.last?.stopReason ?? null;
    const reason = outcome && 'reason' in outcome ? ` (${outcome.reason})` : '';
    setCurrentDetails(
      [
        `**${status}**${reason}`,
        `segment ${loop.segments} of at most ${limits.maxContinuations + 1}`,
        escapeMarkdown(`${dollars(costUsd)} of ${dollars(limits.maxCostUsd)}`),
        `${promptTokens(loop.usage)} tokens in, ${loop.usage.outputTokens} out`,
        `${loop.usage.webSearchRequests} searches`,
      ].join(' · '),
    );

    // Details are free, but each update of the index is an event and a database write.
    if (!searchable || (!outcome && Date.now() - this.#indexedAt < pace.indexEveryMs)) return;
    this.#indexedAt = Date.now();
    upsertSearchAttributes([
      { key: STATUS, value: status },
      { key: COST, value: costUsd },
      ...(stopReason === null ? [] : [{ key: STOP_REASON, value: stopReason }]),
    ]);
  }
}
