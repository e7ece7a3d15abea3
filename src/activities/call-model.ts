/** One attempt at one segment. It looks in the log first, so a stored response is never bought again. */
import { randomUUID } from 'node:crypto';
import type { BetaMessage } from '@anthropic-ai/sdk/resources/beta';
import { ApplicationFailure, cancellationSignal, cancelled } from '@temporalio/activity';
import { billOf } from '../claude/bill.js';
import { encodeRequest } from '../claude/encode.js';
import type { Permit } from '../claude/model-queue.js';
import { requestFor } from '../claude/provider-request.js';
import { reasonToGiveUp } from '../claude/recovery.js';
import { planRequest } from '../claude/request.js';
import { type Reply, streamMessage } from '../claude/stream.js';
import { liveBlocks } from '../core/conversation/blocks.js';
import { LonghaulError } from '../core/errors.js';
import { economyProblem } from '../core/job/provider-needs.js';
import { leftOf, researchLimits } from '../core/job/totals.js';
import type { Bill } from '../core/log/conversation-records.js';
import { isOpen, showsPreviews } from '../core/log/executions.js';
import type { RequestParams } from '../core/job/job.js';
import { limitAhead, type RequestPurpose } from '../core/conversation/loop-state.js';
import type { Ref, Step } from '../core/protocol.js';
import type { AbortReason } from '../core/job/result.js';
import type { RunState } from '../core/log/run-state.js';
import type { Hold } from '../core/log/spend-cap.js';
import { resolveSecret, type Secrets } from '../core/secrets.js';
import { leastMicrosFor } from '../jobs/page-reads.js';
import { assertOpen } from '../lifecycle/worker-checks.js';
import type { RunLog } from '../store/store.js';
import { holdFor } from './cap-keeper.js';
import type { Dependencies } from './dependencies.js';
import { type Call, finishAttempt, lostEstimateFor, record, segmentStep } from './finish-attempt.js';
import { freezeTools } from './frozen-tools.js';
import { type Heartbeat, persist } from './heartbeat.js';
import type { MessageBatchRunner } from './message-batch-runner.js';
import { fitToProvider } from './provider-check.js';
import { secretsOf, withoutConnectorTokens } from './redaction.js';
import { stepWithoutTurn, waitForCacheEntry, waitForCap, waitForTurn } from './wait-for-turn.js';

/** Below this, encoding a request whole costs less than keeping its parts. */
const LARGE_RUN_BYTES = 100_000;

const UNSENT: Reply = {
  fault: {
    errorClass: 'overtaken',
    message: 'Not sent: another worker had taken over',
    retry: true,
    answered: false,
  },
  lost: false,
};

export interface CallInput extends Ref {
  segment: number;
  ask: RequestPurpose;
}

export async function callModel(
  deps: Dependencies,
  messageBatches: MessageBatchRunner,
  input: CallInput,
  heartbeat: Heartbeat,
): Promise<Step> {
  const log = await deps.logs.open(input);
  const { state: run } = log;
  const queue = deps.pacer.queueFor(run.job.params.model);
  let permit: Permit | undefined;
  let hold: Hold | undefined;
  let tellFollowers: ((hasBegun: boolean) => void) | undefined;
  try {
    // Goes round again only if another worker writes to the log before the request.
    for (;;) {
      const stored = run.conversation.segments[input.segment - 1];
      if (stored) return segmentStep(run, stored);
      assertOpen(run, input);
      const order = run.conversation.openMessageBatch;
      if (order) return await messageBatches.collect({ log, heartbeat, attempt: order.attempt }, order);
      await freezeTools(log, deps.toolbox);
      const leftOut = await fitToProvider(deps, run);

      const seen = log.length;
      const limit = checkMayAsk(deps, run, input.ask);
      if (limit) return { outcome: 'limit', reason: limit, lost: run.conversation.loop.lost };
      if (!run.execution?.economy) {
        // Loading the SDK can take a while, so it is done before the wait: a permit must be used at once.
        await deps.claude.client();
        if (!permit) tellFollowers = await waitForCacheEntry(deps, run);
        permit ??= await waitForTurn(deps, run, heartbeat);
        if (!permit && !cancellationSignal().aborted) return stepWithoutTurn(deps, run);
      }
      if (cancellationSignal().aborted) return await cancelled();

      const { params, sent } = planRequest(run, input.ask, leftOut);
      const request = requestFor(deps.claude.provider, withSecrets(params, deps.secrets));
      const estimate = lostEstimateFor(deps, run);
      const wanted = holdFor(run, estimate, deps.prices);
      const verdict = await deps.capKeeper.hold(run, wanted);
      if (verdict === 'stop')
        return { outcome: 'limit', reason: 'spend_cap', lost: run.conversation.loop.lost };
      if (verdict === 'wait') {
        if (permit) queue.release(permit);
        permit = undefined;
        return await waitForCap(deps, run, wanted, heartbeat);
      }
      hold = verdict === 'send' ? wanted : undefined;
      const claim = { type: 'attempt', segment: input.segment, ...sent, estimate, hold: hold?.id } as const;
      if (!permit) {
        const step = await messageBatches.order({ log, seen }, claim, request);
        if (step) return step;
        continue;
      }
      const call: Call = { log, heartbeat, attempt: randomUUID() };
      if (!(await log.append(() => (log.length === seen ? { ...claim, attempt: call.attempt } : undefined))))
        continue;
      if (await persist(heartbeat, () => isOvertaken(deps, log, input))) {
        await record(deps, call, UNSENT);
        continue;
      }
      return await finishAttempt(deps, call, await stream(deps, call, request, { permit, tellFollowers }));
    }
  } finally {
    if (permit) queue.release(permit);
    tellFollowers?.(false);
    if (hold) await deps.capKeeper.releaseIfUnused(run, hold);
  }
}

/** Returns the limit that forbids a request, and throws if none could succeed. */
function checkMayAsk(
  { claude, pacer, prices }: Dependencies,
  run: RunState,
  ask: RequestPurpose,
): AbortReason | undefined {
  const {
    execution,
    job,
    conversation: { loop },
  } = run;

  // One wrap-up may pass the limits, whoever asks for more. So may the second try of a blank one.
  const isExempt = ask === 'wrap_up' && (!loop.wrappedUp || loop.retriesWrapUp);
  const limit = isExempt || !execution ? undefined : limitAhead(loop, researchLimits(execution));
  if (limit) return limit;
  if (execution && leftOf(run, execution.limits).micros < leastMicrosFor(run, execution.economy, prices))
    return 'max_cost';
  const hopeless = reasonToGiveUp(run, { hasReached: pacer.hasReached, provider: claude.provider });
  if (hopeless) throw ApplicationFailure.nonRetryable(hopeless.error, hopeless.reason);
  const problem = execution?.economy ? economyProblem(job.params) : undefined;
  if (problem) throw new LonghaulError(`${problem} Resume the run with --no-economy.`);
  return undefined;
}

/**
 * The last check before money is spent. A worker can stall after writing its attempt, for so long that another replaces
 * it.
 */
async function isOvertaken({ claude }: Dependencies, log: RunLog, input: CallInput): Promise<boolean> {
  await claude.client();
  const { state: run } = await log.sync();
  return (
    run.conversation.segments.length >= input.segment ||
    run.conversation.openMessageBatch !== undefined ||
    !isOpen(run, input.execution)
  );
}

async function stream(
  deps: Dependencies,
  { log, heartbeat, attempt }: Call,
  request: RequestParams,
  { permit, tellFollowers }: { permit: Permit; tellFollowers?: (hasBegun: boolean) => void },
): Promise<Reply> {
  const { claude, pacer, prices, timings } = deps;
  let latest: { message: BetaMessage; inBlock: boolean } | undefined;
  const { model } = log.state.job.params;
  let hasNotedStart = false;
  heartbeat.watch = () => {
    if (latest && !hasNotedStart) noteStart(log, attempt, billOf(latest.message, prices, false));
    hasNotedStart = latest !== undefined;
    return {
      attempt,
      preview: showsPreviews(log.state),
      blocks:
        latest &&
        liveBlocks(withoutConnectorTokens(deps, log.state.job, latest.message.content), latest.inBlock),
    };
  };
  const reply = await streamMessage(await claude.client(), request, {
    body: claude.takesEncodedBody && log.bytes > LARGE_RUN_BYTES ? encodeRequest(request) : undefined,
    signal: cancellationSignal(),
    secrets: secretsOf(deps),
    idleMs: timings.streamIdleMs,
    pingsOnlyMs: timings.pingsOnlyMs,
    onBegin: (headers) => {
      pacer.began(model, permit, headers);
      tellFollowers?.(true);
    },
    onSnapshot: (message, inBlock) => (latest = { message, inBlock }),
  });
  if (!cancellationSignal().aborted) pacer.ended(model, permit, reply);
  return reply;
}

/** Only a lower bound on a lost attempt's cost depends on this, so the stream does not wait for it. */
function noteStart(log: RunLog, attempt: string, bill: Bill): void {
  const isStillOpen = (): boolean =>
    log.state.conversation.unstored.has(attempt) && !log.state.conversation.unstored.get(attempt)?.failure;
  log.append(() => (isStillOpen() ? { type: 'began', attempt, bill } : undefined)).catch(() => undefined);
}

function withSecrets(params: RequestParams, secrets: Secrets): RequestParams {
  const servers = params.mcp_servers?.map(({ authorization_token: token, ...server }) =>
    token ? { ...server, authorization_token: resolveSecret(token, secrets) } : server,
  );
  return { ...params, mcp_servers: servers };
}
