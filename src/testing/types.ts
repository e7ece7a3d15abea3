import type {
  BetaIterationsUsage,
  MessageCreateParams,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { IncomingHttpHeaders } from 'node:http';

/** A content block in the API's shape. Ids, signatures and encrypted content are filled in when it is served. */
export interface Block {
  type: string;
  id?: string;
  tool_use_id?: string;
  name?: string;
  text?: string;
  thinking?: string;
  [field: string]: unknown;
}

export interface Bill {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  webSearchRequests: number;
  webFetchRequests: number;
}

/** A model response. One object can be served any number of times. */
export interface Reply {
  content: (Block | Block[])[];
  /** @default `max_tokens` if cut, `tool_use` if a client call waits, else `end_turn` */
  stop?: string;
  stopSequence?: string;
  stopDetails?: object;
  /** Token counts default to sizes, and searches and fetches to the result blocks. Given at all, cache counts default to 0. */
  usage?: Partial<Bill> & { iterations?: BetaIterationsUsage };
  /** The container id to report. Requests may name it from then on. */
  container?: string;
  /** Cuts the last block: half of a call's JSON, thinking without its signature, or text as given. */
  cut?: boolean;
  /** `false` withholds the resumption token. */
  resumable?: boolean;
  /** The wait between two events of a stream. */
  delayMs?: number;
  /** Only pings arrive for this long inside each thinking block, as when thinking is not displayed. */
  thinkingMs?: number;
  /** How long the model thinks first. If `max_tokens` leaves no room after that, only cut thinking is served. */
  thinkingTokens?: number;
  /** Answers a streamed request with one JSON body, as some gateways do. */
  asJson?: boolean;
  /** What happens in place of `message_delta`; `reset_after_stop` comes after the whole response. */
  fault?: 'reset' | 'eof' | 'overloaded' | 'stall' | 'pings' | 'garbage' | 'reset_after_stop';
  /** Awaited after the content has streamed and before `message_delta`. */
  midStream?: () => Promise<void> | void;
}

export interface ErrorStep {
  /** An HTTP status, `hangup` for a socket closed before the headers, or `expired` for a Message Batch result. */
  error: number | 'hangup' | 'expired';
  type?: string;
  message?: string;
  /** Sent as `error.details.error_code`. */
  code?: string;
  /** The rest of `error.details`, such as `paths`. */
  details?: object;
  /** In seconds. */
  retryAfter?: number;
  headers?: Record<string, string>;
}

/** A recorded response, served as it stands: a stream's data objects, or a whole body. */
export interface RawStep {
  status: number;
  events?: object[];
  message?: object;
}

export type Step = Reply | ErrorStep | RawStep;

/** An array gives one step to each accepted request, in order. An async function can hold a request. */
export type Script = Step[] | ((request: SimulatedRequest) => Step | Promise<Step>);

export interface SimulatedRequest {
  index: number;
  /** Arrival, in milliseconds since the epoch. */
  at: number;
  body: MessageCreateParams;
  headers: IncomingHttpHeaders;
  bytes: number;
  /** The text of the first user message, even after compaction has replaced it. */
  prompt: string;
  /** How many responses this conversation has built on. A retried request has the same turn. */
  turn: number;
  via: 'stream' | 'json' | 'batch';
  /** `abandoned`: the client hung up, or the Message Batch request was cancelled or expired. */
  outcome: 'pending' | 'served' | 'broken' | 'error' | 'invalid' | 'abandoned';
  /** The rule that an invalid request broke. */
  invalid?: string;
  messageId?: string;
  requestId: string;
  /** Final if served; what had been reported if broken or abandoned. */
  usage?: Bill;
}

/** A token bucket. */
export interface RateLimit {
  perMinute: number;
  /** The most that it holds. @default `perMinute` */
  burst?: number;
}

/** Each model has buckets of its own. Message Batches are not limited. */
export interface RateLimits {
  requests?: RateLimit;
  /** Cache writes count, and cache reads do not. */
  inputTokens?: RateLimit;
  outputTokens?: RateLimit;
  /** `false` leaves out the `anthropic-ratelimit-*` headers, as gateways do. @default true */
  headers?: boolean;
}

export interface SimulatorOptions {
  script: Script;
  /** @default a free port */
  port?: number;
  /** The least time that a Message Batch takes. @default 0 */
  batchDelayMs?: number;
  /** `false` empties `body.messages` once the script has seen the request, to save memory. @default true */
  keepBodies?: boolean;
  /** In tokens of four characters. It bounds a prompt, and what a fetch may bring. @default no limit */
  contextWindow?: number;
  /** @default none */
  rateLimits?: RateLimits;
  /** Any other model gets a 404. @default every model exists */
  models?: string[];
  /** Fails every fetch of a URL that the conversation has not shown, as the API does. @default only those from the system prompt */
  strictFetch?: boolean;
  /** `false` refuses an output format, as some clouds do. @default true */
  structuredOutputs?: boolean;
  /** Takes only the first versions of the web tools, and no code execution, as Foundry does on Azure. @default false */
  hostedOnAzure?: boolean;
}

export interface Simulator {
  /** The base URL to give a client. */
  url: string;
  /** Every model request in order of arrival, direct or inside a Message Batch. */
  requests: SimulatedRequest[];
  /** Every HTTP call. */
  calls: { method: string; path: string; at: number }[];
  /** The usage of the responses that were served whole. */
  bill(filter?: (request: SimulatedRequest) => boolean): Bill;
  /** Replaces the limits, with full buckets. */
  setRateLimits(limits?: RateLimits): void;
  /** Until `endOutage`, every model request and new Message Batch gets this status, or every connection is broken and refused. */
  startOutage(kind: number | 'refused'): Promise<void>;
  endOutage(): Promise<void>;
  expireContainers(): void;
  expireResumptionTokens(): void;
  /** Makes a file available for download, and returns its id. A file of a workspace is found only there. */
  addFile(file: { name: string; content: string | Uint8Array; workspaceId?: string }): string;
  close(): Promise<void>;
}
