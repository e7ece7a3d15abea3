/** Derives the next request from a run's log. */
import { transformJSONSchema } from '@anthropic-ai/sdk/lib/transform-json-schema';
import { resumptionToken } from '../core/conversation/blocks.js';
import type { FrozenJob, RequestParams } from '../core/job/job.js';
import type { RequestPurpose } from '../core/conversation/loop-state.js';
import { questionOf } from '../core/job/question.js';
import type { Attempt, DroppedFeature, Sent } from '../core/log/conversation-records.js';
import type { RunState } from '../core/log/run-state.js';
import { plainText } from '../core/conversation/transcript.js';
import { withAgreeingCitations } from './citations.js';
import { type CompactionMode, Conversation } from './messages.js';
import { withoutMedia } from './media.js';
import * as notes from './notes.js';

const RESUMPTION_BETA = 'resumption-2026-10-08';
const COMPACTION_BETA = 'compact-2026-01-12';
/** A little under the 24 hours that a token lives. */
const TOKEN_LIFE_MS = 23.5 * 3_600_000;
export const WRAP_UP_MAX_TOKENS = 8000;

export interface PlannedRequest {
  params: RequestParams;
  sent: Sent;
  /** The container is in the middle of a call, so it cannot simply be left out. */
  awaitsCode: boolean;
  /** The cache mark of Longhaul's own to give up first, if the API refuses one. */
  ownMark?: 'cache_mark' | 'cache';
}

export function planRequest(run: RunState, ask: RequestPurpose): PlannedRequest {
  const { job } = run;
  if (ask === 'format') return { params: formatParams(run), sent: { ask }, awaitsCode: false };

  const compacts = job.compaction !== null && !hasDropped(run, 'compaction');
  const resumes = job.resumption && !hasDropped(run, 'resumption') && ask !== 'wrap_up';
  const conversation = conversationOf(run, job.compaction ? (compacts ? 'trim' : 'strip') : 'keep');
  const { awaitsCode } = conversation;
  const { container, isGone } = containerOf(run);
  const lostSandbox = isGone && awaitsCode && (ask === 'carry_on' || ask === 'tool_results');
  // A request with a token may not differ from the one before, so it cannot be compacted. A plain pause needs none.
  const wantsToken = ask === 'go_on' || (ask === 'carry_on' && !(compacts && conversation.isPlainPause));
  const token = resumes && wantsToken && !lostSandbox ? tokenOf(run) : undefined;
  const note = lostSandbox ? notes.SANDBOX_GONE : token ? undefined : noteFor(run, ask, conversation);
  const sent: Sent = { ask, note, container, ...(token && { byToken: true }) };
  conversation.prepare(sent);

  // A wrap-up changes `tool_choice`, so it could only write to the cache, never read from it.
  const ttl = job.cache === 'none' || ask === 'wrap_up' || hasDropped(run, 'cache') ? undefined : job.cache;
  const { tools: serverTools = [], container: given, ...frozen } = job.params;
  const tools = [...serverTools, ...(run.conversation.tools?.definitions ?? [])];
  const isOurCache = ttl !== undefined && frozen.cache_control === undefined;
  const marksTwice = isOurCache && conversation.needsSecondMark && !hasDropped(run, 'cache_mark');
  const refusedMedia = new Set(
    attemptsThatDropped(run, 'media').flatMap(({ failure }) => failure?.media ?? []),
  );
  const messages = withAgreeingCitations(
    withoutMedia(conversation.messages(marksTwice ? ttl : undefined), refusedMedia),
    {
      hasWebSearch: tools.some(({ type }) => type?.startsWith('web_search_')),
      hasOutputFormat: job.policy.output === 'direct' || Boolean(frozen.output_config?.format),
    },
  );
  const params: RequestParams = {
    ...(ttl && { cache_control: { type: 'ephemeral', ...(ttl === '1h' && { ttl }) } }),
    ...frozen,
    ...(tools.length > 0 && { tools }),
    messages,
    container: given && typeof given === 'object' ? { ...given, id: container } : container,
  };

  if (job.policy.output === 'direct') params.output_config = withOutputFormat(job);
  if (compacts) addCompaction(params, job);
  if (resumes) addResumption(params, token);
  if (ask === 'wrap_up') {
    params.max_tokens = Math.min(params.max_tokens, WRAP_UP_MAX_TOKENS);
    params.output_config = frozen.output_config;
    if (tools.length > 0) params.tool_choice = { type: 'none' };
  }
  const ownMark = marksTwice ? 'cache_mark' : isOurCache ? 'cache' : undefined;
  return { params, sent, awaitsCode: awaitsCode && note === undefined, ownMark };
}

function conversationOf({ lineage }: RunState, compaction: CompactionMode): Conversation {
  // Thinking that one run was refused is left out of all that came before it too.
  const refusals = lineage.map((run) => ownAttemptsThatDropped(run, 'thinking').at(-1)?.segment);
  const conversation = new Conversation(
    lineage[0]?.job.params.messages ?? [],
    compaction,
    refusals.some(Boolean),
  );
  for (const [index, run] of lineage.entries()) {
    if (index > 0) conversation.addQuestion(questionOf(run.job));
    conversation.addSegments(
      run.conversation.carried,
      refusals.slice(index + 1).some(Boolean) ? Infinity : (refusals[index] ?? 0),
    );
  }
  return conversation;
}

function noteFor(run: RunState, ask: RequestPurpose, conversation: Conversation): string | undefined {
  if (ask === 'nudge') return run.conversation.transcript.isBlank ? notes.NUDGE : notes.goOn(run);
  if (ask === 'wrap_up') return notes.WRAP_UP;
  // With resumption on, a turn can pause anywhere, and not every such place can be continued without its token.
  const isStuckPause = ask === 'carry_on' && run.job.resumption && !conversation.isPlainPause;
  return ask === 'go_on' || isStuckPause ? notes.goOn(run) : undefined;
}

export function hasDropped(run: RunState, feature: DroppedFeature): boolean {
  return attemptsThatDropped(run, feature).length > 0;
}

function attemptsThatDropped({ lineage }: RunState, feature: DroppedFeature): Attempt[] {
  return lineage.flatMap((run) => ownAttemptsThatDropped(run, feature));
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

function withOutputFormat({ params, outputSchema }: FrozenJob): RequestParams['output_config'] {
  return {
    ...params.output_config,
    format: { type: 'json_schema', schema: transformJSONSchema(outputSchema ?? {}) },
  };
}

/** A conversation of its own: it has no citations to clash with the format, and costs a fraction of the research. */
function formatParams({ job, conversation: { transcript } }: RunState): RequestParams {
  const { model, max_tokens, messages, metadata, inference_geo, service_tier, workspace_id } = job.params;
  const task = messages
    .flatMap(({ role, content }) => (role === 'user' && typeof content !== 'string' ? content : []))
    .flatMap((block) => (block.type === 'text' ? block.text : []));
  const findings = [...transcript.earlier, transcript.answer].map(plainText);
  const sources = [...transcript.sources.values()].map(({ url, title }) => `Source: ${title} (${url})`);
  const text = notes.formatRequest(task.join('\n\n'), [...findings, ...sources].join('\n\n')).toWellFormed();
  return {
    ...{ model, max_tokens, metadata, inference_geo, service_tier, workspace_id },
    system: notes.FORMAT_SYSTEM,
    messages: [{ role: 'user', content: [{ type: 'text', text }] }],
    output_config: { format: withOutputFormat(job)?.format },
  };
}
