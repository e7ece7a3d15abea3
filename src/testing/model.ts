import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { blocks, isSummary } from './blocks.js';
import { type CacheUse, type Prefix, PromptCache, readPrefixes } from './cache.js';
import { checkDeploymentRules } from './clouds.js';
import { firstUserText, readConversation } from './conversation.js';
import { randomId } from './digest.js';
import { asRejection, errorBody, Rejection, rejectIf } from './errors.js';
import {
  accumulate,
  blockEvents,
  endEvents,
  startEvent,
  type WireEvent,
  type WireMessage,
} from './events.js';
import { History } from './history.js';
import { checkMessages } from './message-rules.js';
import { checkParameters, compactionOf } from './parameter-rules.js';
import { RateLimiter } from './rate-limits.js';
import { type Accepted, compose, type Composed } from './reply.js';
import { ResumptionTokens } from './resumption.js';
import type { ErrorStep, RawStep, Reply, SimulatedRequest, SimulatorOptions, Step } from './types.js';
import { billFor } from './usage.js';

type Arrival = Pick<SimulatedRequest, 'body' | 'headers' | 'bytes' | 'via'>;

export type Success = Composed &
  Pick<Reply, 'delayMs' | 'thinkingMs' | 'asJson' | 'fault' | 'midStream'> & {
    headers?: Record<string, string>;
    /** Counts the response against the rate limits, once it has been produced. */
    onEnd?: () => void;
  };

interface Failure {
  error: ErrorStep['error'];
  body: object;
  headers?: Record<string, string>;
}

export type Answer = Success | Failure;

/** Checks model requests and answers them from the script, however they arrived. */
export class Model {
  readonly requests: SimulatedRequest[] = [];
  readonly containers = new Set<string>();
  readonly tokens = new ResumptionTokens();
  limiter: RateLimiter;
  /** The status that every direct request, and every new Message Batch, gets. */
  outage: number | undefined;
  readonly #history = new History();
  readonly #cache = new PromptCache();
  readonly #options: SimulatorOptions;
  #stepsTaken = 0;

  constructor(options: SimulatorOptions) {
    this.#options = options;
    this.limiter = new RateLimiter(options.rateLimits);
  }

  assertKnown(model: string): void {
    if (this.#options.models?.includes(model) === false)
      throw new Rejection(`model: ${model}`, { status: 404 });
  }

  /** As the Models API describes it. */
  describe(id: string): object {
    this.assertKnown(id);
    const capabilities = {
      structured_outputs: { supported: this.#options.structuredOutputs ?? true },
      server_tools: { supported: true, web_search: { supported: true } },
    };
    return { type: 'model', id, display_name: id, capabilities };
  }

  record(arrival: Arrival): SimulatedRequest {
    const request: SimulatedRequest = {
      ...arrival,
      index: this.requests.length,
      at: Date.now(),
      requestId: randomId('req'),
      prompt: '',
      turn: 0,
      outcome: 'pending',
    };
    this.requests.push(request);
    return request;
  }

  /** `checkRoute` holds the request to the rules of the cloud that it was sent to. */
  async answer(request: SimulatedRequest, checkRoute?: () => void): Promise<Answer> {
    try {
      const accepted = this.#accept(request, checkRoute);
      const prefixes = readPrefixes(request.body, accepted.conversation);
      return await (request.via === 'batch'
        ? this.#takeStep(accepted, prefixes)
        : this.#withinLimits(accepted, prefixes));
    } catch (error) {
      return refuse(request, asRejection(error));
    } finally {
      if (this.#options.keepBodies === false) request.body = { ...request.body, messages: [] };
    }
  }

  async #withinLimits(accepted: Accepted, prefixes: Prefix[]): Promise<Answer> {
    const { request, body, conversation } = accepted;
    if (this.outage !== undefined) return scriptedFailure({ error: this.outage }, request);
    const { limiter } = this;
    const estimate = Math.max(0, conversation.tokens - this.#cache.peek(prefixes, request.at));
    const refusal = limiter.admit(body.model, estimate);
    const headers = limiter.headers(body.model);
    if (refusal) {
      const message = `This request would exceed the rate limit on ${refusal.limit}`;
      return scriptedFailure({ error: 429, message, retryAfter: refusal.retryAfter, headers }, request);
    }
    const answer = await this.#takeStep(accepted, prefixes);
    const used = 'message' in answer ? billFor(answer.message.usage) : undefined;
    const onEnd = (): void => limiter.settle(body.model, estimate, used);
    if (!used) onEnd();
    return { ...answer, headers: { ...headers, ...answer.headers }, onEnd };
  }

  async #takeStep(accepted: Accepted, prefixes: Prefix[]): Promise<Answer> {
    const step = await this.#stepFor(accepted);
    if ('error' in step) return scriptedFailure(step, accepted.request);
    return 'status' in step ? this.#replay(step, accepted) : this.#reply(step, accepted, prefixes);
  }

  #accept(request: SimulatedRequest, checkRoute?: () => void): Accepted {
    const { body } = request;
    // First, so that a test can tell whose request was refused.
    if (Array.isArray(body.messages)) request.prompt = firstUserText(body);
    const betas = String(request.headers['anthropic-beta'] ?? '').split(/\s*,\s*/);
    for (const name of ['stream', 'fallbacks', 'speed'] as const)
      rejectIf(request.via === 'batch' && body[name], `\`${name}\` is not supported in a Message Batch`);
    checkRoute?.();
    checkDeploymentRules(body, this.#options);
    checkParameters(body, betas);
    this.assertKnown(body.model);

    const conversation = readConversation(body);
    request.prompt = this.#history.compactedPrompt(conversation) ?? request.prompt;
    request.turn = this.#history.turnOf(conversation);
    const checkpoint = this.tokens.redeem({ body, betas }, conversation.end);
    if (checkpoint) request.turn = checkpoint.turn + 1;

    const submission = { body, betas, conversation, resuming: checkpoint !== undefined };
    const waiting = checkMessages(submission, this.#history);
    this.#checkContainer(body);
    const { contextWindow = Infinity } = this.#options;
    rejectIf(
      conversation.tokens > contextWindow,
      `prompt is too long: ${conversation.tokens} tokens > ${contextWindow} maximum`,
    );
    return { ...submission, request, waiting, replayed: checkpoint?.cutBlock };
  }

  #checkContainer({ container }: MessageCreateParams): void {
    const id = typeof container === 'string' ? container : container?.id;
    if (id) rejectIf(!this.containers.has(id), `The container ${id} has expired or does not exist`);
  }

  async #stepFor({ request, body, conversation, resuming }: Accepted): Promise<Step> {
    const compaction = compactionOf(body);
    if (!compaction || conversation.tokens <= compaction.trigger || resuming)
      return this.#scriptedStep(request);
    const summary = blocks.compaction('A summary of the conversation so far.');
    if (compaction.pauses) return { content: [summary], stop: 'compaction' };
    const step = await this.#scriptedStep(request);
    if (!('content' in step) || step.content.flat().some(isSummary)) return step;
    return { ...step, content: [summary, ...step.content] };
  }

  async #scriptedStep(request: SimulatedRequest): Promise<Step> {
    const { script } = this.#options;
    const step = Array.isArray(script) ? script[this.#stepsTaken++] : await script(request);
    if (!step) throw new Rejection(`The script has no step for request ${request.index}`);
    return step;
  }

  #reply(reply: Reply, accepted: Accepted, prefixes: Prefix[]): Success {
    const { request, body } = accepted;
    const simulated = this.#cache.use(prefixes, { model: body.model, at: request.at });
    const composed = compose(reply, accepted, {
      cache: reply.usage ? scriptedCacheUse(reply.usage, prefixes) : simulated,
      strictFetch: this.#options.strictFetch ?? false,
      contextWindow: this.#options.contextWindow ?? Infinity,
      issueToken: (checkpoint) => this.tokens.issue(accepted, checkpoint),
    });
    this.#remember(composed.message, accepted, false);
    const { delayMs, thinkingMs, asJson, fault, midStream } = reply;
    return { ...composed, delayMs, thinkingMs, asJson, fault, midStream };
  }

  #replay(step: RawStep, accepted: Accepted): Answer {
    if (step.status !== 200)
      return { error: step.status, body: step.message ?? errorBody(step as { status: number }) };
    const recorded = step.events as WireEvent[] | undefined;
    const message = recorded ? accumulate(recorded) : (step.message as WireMessage | undefined);
    if (!message)
      throw new Rejection('A raw step with status 200 needs `message`, or `events` that start one');
    this.#remember(message, accepted, true);
    const events = recorded ?? [
      startEvent(message, message.usage),
      ...message.content.flatMap((block, index) => blockEvents(block, index)),
      ...endEvents(message),
    ];
    const whole = events.some(({ type }) => type === 'message_stop');
    return whole
      ? { message, head: events.slice(0, -1), tail: events.slice(-1) }
      : { message, head: events, tail: [], fault: 'eof' };
  }

  #remember(message: WireMessage, { request, conversation }: Accepted, recorded: boolean): void {
    if (message.container) this.containers.add(message.container.id);
    this.#history.remember(request, conversation, {
      content: message.content,
      stop: message.stop_reason,
      recorded,
    });
  }
}

export function refuse(request: SimulatedRequest, rejection: Rejection): Failure {
  request.outcome = 'invalid';
  request.invalid = rejection.message;
  return { error: rejection.status, body: errorBody(rejection, request.requestId) };
}

/** Only the first outcome is kept, so a request whose client has gone never counts as served. */
export function recordOutcome(request: SimulatedRequest, outcome: SimulatedRequest['outcome']): void {
  if (request.outcome === 'pending') request.outcome = outcome;
}

function scriptedFailure(step: ErrorStep, request: SimulatedRequest): Failure {
  const status = typeof step.error === 'number' ? step.error : 500;
  const retryAfter = step.retryAfter === undefined ? undefined : { 'retry-after': String(step.retryAfter) };
  return {
    error: step.error,
    body: errorBody({ ...step, status }, request.requestId),
    headers: { ...retryAfter, ...step.headers },
  };
}

function scriptedCacheUse(usage: NonNullable<Reply['usage']>, prefixes: Prefix[]): CacheUse {
  const { cacheReadTokens: read = 0, cacheWriteTokens: written = 0 } = usage;
  const forAnHour = prefixes.findLast(({ ttl }) => ttl)?.ttl === '1h';
  return { read, written, writtenForAnHour: forAnHour ? written : 0 };
}
