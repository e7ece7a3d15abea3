/** Derives the next request from a run's log. */
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { resumptionToken } from '../core/conversation/blocks.js';
import type { FrozenJob, RequestParams } from '../core/job/job.js';
import type { RequestPurpose } from '../core/conversation/loop-state.js';
import { questionOf } from '../core/job/question.js';
import type { Attempt, Sent, ToolsLeftOut } from '../core/log/conversation-records.js';
import type { DroppedFeature } from '../core/job/notes.js';
import type { RunState } from '../core/log/run-state.js';
import { plainText } from '../core/conversation/transcript.js';
import { withAgreeingCitations } from './citations.js';
import { type CompactionMode, MessageBuilder } from './messages.js';
import { droppedMedia, withoutMedia } from './media.js';
import * as prompts from './prompts.js';
import { openingOf } from './shared-opening.js';
import { isSecondTry, maxTokensFor, ownEffortFor } from './short-calls.js';

const RESUMPTION_BETA = 'resumption-2026-10-08';
const COMPACTION_BETA = 'compact-2026-01-12';
/** A little under the 24 hours that a token lives. */
const TOKEN_LIFE_MS = 23.5 * 3_600_000;

export interface PlannedRequest {
  params: RequestParams;
  sent: Sent;
  /** The messages with all their images and documents, also those that have been left out. */
  wholeMessages: RequestParams['messages'];
  /** The container is in the middle of a call, so it cannot simply be left out. */
  awaitsCode: boolean;
  /** Which of Longhaul's own cache marks to drop first, if the API refuses one. */
  ownMark?: 'cache_mark' | 'cache';
}

export function planRequest(run: RunState, ask: RequestPurpose, leftOut?: ToolsLeftOut): PlannedRequest {
  const { job } = run;
  const planned =
    ask === 'format'
      ? { params: formatParams(run), sent: { ask }, wholeMessages: [], awaitsCode: false }
      : planNextTurn(run, ask, leftOut);
  const { params } = planned;
  params.max_tokens = maxTokensFor(params, run.conversation, ask);
  params.model = run.model;
  const effort = hasDropped(run, 'effort') ? undefined : ownEffortFor(job, ask);
  if (effort) params.output_config = { ...params.output_config, effort };
  if (ask === 'format' || job.policy.output === 'direct') addOutputSchema(params, run, ask);
  return planned;
}

function planNextTurn(run: RunState, ask: RequestPurpose, leftOut: ToolsLeftOut | undefined): PlannedRequest {
  const { job } = run;
  // A wrap-up changes `tool_choice`, so it could only write to the cache, never read from it.
  const ttl = job.cache === 'none' || ask === 'wrap_up' || hasDropped(run, 'cache') ? undefined : job.cache;
  const mark = ttl && { type: 'ephemeral' as const, ...(ttl === '1h' && { ttl }) };
  const isOurCache = ttl !== undefined && job.params.cache_control === undefined;
  const mayMarkBlocks = isOurCache && !hasDropped(run, 'cache_mark');
  const first = run.lineage[0]?.job ?? job;
  const opening = openingOf(first, mayMarkBlocks ? mark : undefined);

  const compacts = job.compaction !== null && !hasDropped(run, 'compaction');
  const resumes = job.resumption && !hasDropped(run, 'resumption') && ask !== 'wrap_up';
  const conversation = conversationOf(
    run,
    opening.messages,
    job.compaction ? (compacts ? 'trim' : 'strip') : 'keep',
  );
  const { awaitsCode } = conversation;
  const { container, isGone } = containerOf(run);
  const lostSandbox = isGone && awaitsCode && (ask === 'carry_on' || ask === 'tool_results');
  // A request with a token may not differ from the one before, so it cannot be compacted. A plain pause needs none.
  const wantsToken = ask === 'go_on' || (ask === 'carry_on' && !(compacts && conversation.isPlainPause));
  const token = resumes && wantsToken && !lostSandbox ? tokenOf(run) : undefined;
  const note = lostSandbox ? prompts.SANDBOX_GONE : token ? undefined : noteFor(run, ask, conversation);
  const sent: Sent = { ask, note, container, leftOut, ...(token && { byToken: true }) };
  conversation.prepare(sent);

  const { tools: serverTools = [], container: given, ...frozen } = job.params;
  const offered = serverTools.filter((tool) => !('name' in tool && leftOut?.tools.includes(tool.name)));
  const tools = [...offered, ...(run.conversation.tools?.definitions ?? [])];
  const marksTwice = mayMarkBlocks && conversation.needsSecondMark;
  const wholeMessages = conversation.messages(marksTwice ? ttl : undefined);
  const messages = withAgreeingCitations(withoutMedia(wholeMessages, droppedMedia(run)), {
    hasWebSearch: tools.some(({ type }) => type?.startsWith('web_search_')),
    hasOutputFormat: job.policy.output === 'direct' || Boolean(frozen.output_config?.format),
  });
  const params: RequestParams = {
    ...(mark && { cache_control: mark }),
    ...frozen,
    ...(first.shared && { system: opening.system }),
    ...(tools.length > 0 && { tools }),
    messages,
    container: given && typeof given === 'object' ? { ...given, id: container } : container,
  };

  if (compacts) addCompaction(params, job);
  if (resumes) addResumption(params, token);
  if (ask === 'wrap_up' && tools.length > 0) params.tool_choice = { type: 'none' };
  const marksBlocks = marksTwice || (mayMarkBlocks && first.shared);
  const ownMark = marksBlocks ? 'cache_mark' : isOurCache ? 'cache' : undefined;
  return { params, sent, wholeMessages, awaitsCode: awaitsCode && note === undefined, ownMark };
}

function conversationOf(
  { lineage }: RunState,
  opening: RequestParams['messages'],
  compaction: CompactionMode,
): MessageBuilder {
  // Thinking that one run was refused is left out of all that came before it too.
  const refusals = lineage.map((run) => ownAttemptsThatDropped(run, 'thinking').at(-1)?.segment);
  const conversation = new MessageBuilder(opening, compaction, refusals.some(Boolean));
  for (const [index, run] of lineage.entries()) {
    if (index > 0) conversation.addQuestion(questionOf(run.job));
    conversation.addSegments(
      run.conversation.carried,
      refusals.slice(index + 1).some(Boolean) ? Infinity : (refusals[index] ?? 0),
    );
  }
  return conversation;
}

function noteFor(run: RunState, ask: RequestPurpose, conversation: MessageBuilder): string | undefined {
  if (ask === 'nudge') return run.conversation.transcript.isBlank ? prompts.NUDGE : prompts.goOn(run);
  if (ask === 'finish') return prompts.finish(run);
  if (ask === 'wrap_up')
    return isSecondTry(run.conversation, ask) ? `${prompts.WRAP_UP} ${prompts.AFTER_BLANK}` : prompts.WRAP_UP;
  // With resumption on, a turn can pause anywhere, and not every such place can be continued without its token.
  const isStuckPause = ask === 'carry_on' && run.job.resumption && !conversation.isPlainPause;
  return ask === 'go_on' || isStuckPause ? prompts.goOn(run) : undefined;
}

export function hasDropped({ lineage }: RunState, feature: DroppedFeature): boolean {
  return lineage.some((run) => ownAttemptsThatDropped(run, feature).length > 0);
}

function ownAttemptsThatDropped(run: RunState, feature: DroppedFeature): Attempt[] {
  return [...run.conversation.unstored.values()].filter(({ failure }) => failure?.concession === feature);
}

function tokenOf(run: RunState): string | undefined {
  const last = run.conversation.carried.at(-1);
  if (!last || Date.now() - Date.parse(last.at) > TOKEN_LIFE_MS) return undefined;
  const refused = [...run.conversation.unstored.values()].some(
    ({ segment, failure }) => segment > last.number && failure?.concession === 'token',
  );
  return refused ? undefined : resumptionToken(last.message);
}

/** The newest container, unless it has been given up since. */
function containerOf(run: RunState): { container?: string; isGone: boolean } {
  const given = run.continues ? containerOf(run.continues).container : run.job.params.container;
  const newest = run.conversation.carried.findLast(({ message }) => message.container);
  const container =
    newest?.message.container?.id ?? (typeof given === 'object' ? given?.id : given) ?? undefined;
  const isGone = [...run.conversation.unstored.values()].some(
    ({ segment, failure }) => segment > (newest?.number ?? 0) && failure?.concession === 'container',
  );
  return isGone ? { isGone } : { container, isGone };
}

function addCompaction(params: RequestParams, { compaction }: FrozenJob): void {
  const trigger = compaction && { type: 'input_tokens' as const, value: compaction.triggerTokens };
  const edit = { type: 'compact_20260112' as const, trigger, instructions: compaction?.instructions };
  params.context_management = { edits: [...(params.context_management?.edits ?? []), edit] };
  params.betas = [...(params.betas ?? []), COMPACTION_BETA];
}

function addResumption(params: RequestParams, token: string | undefined): void {
  // The API refuses to go on with an open turn while resumption is enabled and no token is given.
  const isPlainPause = token === undefined && params.messages.at(-1)?.role === 'assistant';
  params.resumption = isPlainPause ? { type: 'disabled' } : { type: 'enabled', token };
  params.betas = [...(params.betas ?? []), RESUMPTION_BETA];
}

/** Where the API takes no output format, the model is told the schema. Its answer is held to that either way. */
function addOutputSchema(params: RequestParams, run: RunState, ask: RequestPurpose): void {
  const schema = run.job.outputSchema ?? {};
  if (hasDropped(run, 'output_format')) {
    const { system = [] } = params;
    const rule = { type: 'text' as const, text: prompts.schemaRule(schema) };
    params.system = [
      ...(typeof system === 'string' ? [{ type: 'text' as const, text: system }] : system),
      rule,
    ];
  } else if (ask !== 'wrap_up') {
    const format = { type: 'json_schema' as const, schema: transformJSONSchema(schema) };
    params.output_config = { ...params.output_config, format };
  }
}

/**
 * The request that formats an answer. It is a new conversation, since citations cannot go with an output format, and it
 * costs far less.
 */
function formatParams({ job, conversation }: RunState): RequestParams {
  const { transcript } = conversation;
  const { model, max_tokens, messages, metadata, inference_geo, service_tier, workspace_id } = job.params;
  const task = messages
    .flatMap(({ role, content }) => (role === 'user' && typeof content !== 'string' ? content : []))
    .flatMap((block) => (block.type === 'text' ? block.text : []));
  const findings = [...transcript.earlier, transcript.answer].map(plainText);
  const sources = [...transcript.sources.values()].map(({ url, title }) => `Source: ${title} (${url})`);
  const text = prompts
    .formatRequest(task.join('\n\n'), [...findings, ...sources].join('\n\n'))
    .toWellFormed();
  return {
    model,
    max_tokens,
    metadata,
    inference_geo,
    service_tier,
    workspace_id,
    system: isSecondTry(conversation, 'format')
      ? `${prompts.FORMAT_SYSTEM} ${prompts.AFTER_BLANK}`
      : prompts.FORMAT_SYSTEM,
    messages: [{ role: 'user', content: [{ type: 'text', text }] }],
  };
}
