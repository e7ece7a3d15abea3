import type {
  BetaMessageParam,
  BetaTextBlockParam,
  BetaToolUnion,
  MessageCreateParamsNonStreaming,
} from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Column, ColumnSettings } from './columns.js';
import type { LimitOptions } from './limits.js';
import type { Note } from './notes.js';
import type { DeepSettings, Research } from './research.js';

export type RequestParams = MessageCreateParamsNonStreaming;
export type JsonSchema = Record<string, unknown>;
export type Effort = 'low' | 'medium';
export type ServerToolName = 'web_search' | 'web_fetch' | 'code_execution';

/** Fills cells, checks claims and compares answers, unless the worker names another. */
export const CHEAP_MODEL = 'claude-haiku-5-5';

/** What the user asks for. A job file holds the same keys. Give `prompt` or `messages`. */
export interface Job {
  prompt?: string;
  messages?: BetaMessageParam[];
  system?: string | BetaTextBlockParam[];
  /** @default 'claude-sonnet-5-6' */
  model?: string;
  /** @default 32000 */
  maxTokens?: number;
  /** @default ['web_search', 'web_fetch'] */
  serverTools?: (ServerToolName | BetaToolUnion)[];
  /** The only sites that the named web tools may search and fetch, with their subdomains. */
  domains?: string[];
  /** Sites that the named web tools may not search or fetch. Give this or `domains`. */
  blockDomains?: string[];
  /** Let the model filter web results with code. It reads fewer tokens, but may cite nothing. @default false */
  filtering?: boolean;
  /** Which of the worker's own tools the model may call. @default all of them */
  tools?: string[];
  /** Paths of text, PDF or image files, read when the run starts. */
  attachments?: string[];
  /** Gives the result a validated `output`. */
  outputSchema?: JsonSchema;
  /** Gives the result `cells`: a value for each of these names, with its evidence. */
  columns?: Record<string, ColumnSettings>;
  /** The least that counts as an answer. The model is asked once to finish; then the run is `truncated`. */
  expect?: Expectations;
  /** @default 'continue' */
  onMaxTokens?: 'continue' | 'stop';
  /** How long the prompt cache lives. @default '5m', and '1h' for economy runs */
  cache?: '5m' | '1h' | 'none';
  /** Continue cuts and pauses by the API's resumption token. */
  resumption?: boolean;
  /** Let the API summarise the conversation when it grows past `triggerTokens`. */
  compaction?: boolean | { triggerTokens: number };
  /** Write up the findings in one last call when a continuation, token or cost limit stops the run. */
  wrapUp?: boolean;
  /** Check each claim against its source, with a cheap model unless one is named. */
  check?: boolean | CheckSettings;
  /** Research once more each cell that is empty, in doubt, contradicted or unsupported. */
  repair?: boolean;
  /** Plan questions, research each as a branch, look for gaps, and write one report. */
  deep?: boolean | Partial<DeepSettings>;
  /** Keeps one team's work apart from another's, and says whose the cost is. */
  tag?: string;
  /** False keeps the prompt, queries and text previews out of Temporal. @default true */
  preview?: boolean;
  limits?: LimitOptions;
  /** Any other Messages API parameter, passed on as written. */
  request?: Partial<Omit<RequestParams, 'model' | 'messages' | 'system' | 'max_tokens' | 'tools' | 'stream'>>;
}

/** A job in a batch. Its prompt may hold `{{date}}`, and `{{name}}` for each of its `vars`. */
export interface BatchJob extends Job {
  /** The job's key in results and file names. @default its position, from 1 */
  id?: string;
  vars?: Record<string, string>;
  /** The job's cells in the user's own sheet, by title. The model does not see them, and editing them buys nothing. */
  row?: Record<string, string>;
  /** The order of the titles, where `row` cannot keep it: an object lists a key such as `2025` first. */
  rowOrder?: string[];
  /** `readBatchFile` made `id` from the job's position, so the id does not identify the job in a later batch. */
  idIsPosition?: boolean;
}

export interface Expectations {
  minWords?: number;
  /** Different pages or attachments that the answer cites. */
  minSources?: number;
}

export interface CheckSettings {
  /** The model that reads and judges. @default the worker's cheap model */
  model?: string;
}

export interface Attachment {
  name: string;
  sha256: string;
}

/** A checked job that names its attachments by content, so that it no longer depends on the user's disk. */
export type PinnedJob = Omit<Job, 'attachments'> & {
  attachments?: Attachment[];
  /** Its answer will be compared, so pages must not come from the API's cache. */
  fetchesFresh?: true;
  /** For a side run: the effort that fits its task, where the model takes one and `request` sets none. */
  effort?: Effort;
  /** For a side run that is only there to fetch one page. */
  endsAfterFetch?: true;
  /** That page looks like a PDF. */
  expectsPdf?: true;
};

/** The settings that steer the loop. They are small, and hold no text. */
export interface Policy {
  onMaxTokens: 'continue' | 'stop';
  /** `direct`: every request carries the schema. `last_call`: one more call formats the answer. */
  output: 'none' | 'direct' | 'last_call';
  wrapUp: boolean;
  /** The run is complete once it has fetched a page, which is then never sent back. */
  endsAfterFetch?: true;
}

/** How much of a run's first message is the same in other runs. The prompt cache can hold that part once for all. */
export interface SharedOpening {
  blocks: number;
  /** How many characters of the next text block are shared too. */
  characters?: number;
}

/** A job with every default, file and date filled in, so that no upgrade or edit can change its requests. */
export interface FrozenJob {
  title: string;
  /** The first request, without the worker's tools. */
  params: RequestParams;
  /** The job names no server tools, so it does without those that its provider lacks. */
  hasDefaultTools?: true;
  /** The model to go on with if the API does not serve that of `params`. */
  fallbackModel?: string;
  /** It fetches what looks like a PDF, so it sends no request unless its money covers the longest one. */
  expectsPdf?: true;
  /**
   * `short` is the effort of the write-up and the format call, and `usual` that of all other requests. Absent if the
   * model takes no effort.
   */
  efforts?: { short: Effort; usual?: Effort };
  shared?: SharedOpening;
  tools: string[] | null;
  outputSchema: JsonSchema | null;
  columns?: Column[];
  cache: '5m' | '1h' | 'none';
  resumption: boolean;
  compaction: { triggerTokens: number; instructions?: string } | null;
  /** If absent, references are numbered in the order in which their sources first appear in the responses. */
  references?: 'reading_order';
  /** What to do with text that came before the last tool call. If absent, the answer is only what follows that call. */
  answerParts?: 'join' | 'join_or_ask';
  expect?: Expectations;
  preview: boolean;
  /** Warnings about settings that do less than the job's author may expect. */
  notes?: Note[];
  research: Research;
  tag?: string;
  policy: Policy;
}
