/** Makes a frozen job: one with every default, file and date filled in. */
import type {
  BetaContentBlockParam,
  BetaMessageParam,
  BetaToolUnion,
} from '@anthropic-ai/sdk/resources/beta';
import { columnsOf } from '../core/job/columns.js';
import { withColumnPages, withHouseRules } from '../core/job/house-rules.js';
import type { FrozenJob, PinnedJob, Policy, RequestParams } from '../core/job/job.js';
import { researchOf } from '../core/job/research.js';
import { excerpt } from '../core/text.js';
import { attachmentBlock } from './attachments.js';
import { DEFAULT_MODEL, traitsOf } from './models.js';
import { assertFitsEconomy } from './refused-settings.js';
import { hasDefaultTools, serverToolsOf, toolNotes } from './server-tools.js';

const MCP_CONNECTOR_BETA = 'mcp-client-2026-11-21';

/** We give our own instructions. With the API's, a model that has tools may call one and write no summary. */
const COMPACTION_INSTRUCTIONS =
  'Summarise the conversation so far, so that the work can go on from the summary alone. Keep the task and all ' +
  'its requirements, every finding with its figures, dates, exact quotes and source URLs, what was tried and ' +
  'failed, and what is left to do. Call no tool: reply with text only, inside <summary></summary> tags.';

interface FreezeOptions {
  /** The day the run starts, as YYYY-MM-DD. */
  date: string;
  economy: boolean;
  readAttachment: (sha256: string) => Promise<Buffer | undefined> | Buffer | undefined;
}

export async function freezeJob(job: PinnedJob, options: FreezeOptions): Promise<FrozenJob> {
  const { model = DEFAULT_MODEL, request = {} } = job;
  if (options.economy) assertFitsEconomy(request);
  const tools = serverToolsOf(job).map((tool) => (job.endsAfterFetch ? { ...tool, max_uses: 1 } : tool));
  const notes = toolNotes(job);
  const output = outputMode(job, tools);
  const columns = job.columns && columnsOf(job.columns);
  const params: RequestParams = {
    model,
    max_tokens: job.maxTokens ?? 32_000,
    system: withHouseRules(job.system, options.date, columns),
    messages: withColumnPages(await openingMessages(job, options, output !== 'direct'), columns),
    tools,
    ...request,
  };
  if (request.mcp_servers?.length && !request.betas?.some((beta) => beta.startsWith('mcp-client-'))) {
    params.betas = [...(request.betas ?? []), MCP_CONNECTOR_BETA];
  }
  return {
    title: titleOf(job),
    params,
    hasDefaultTools: hasDefaultTools(job) || undefined,
    expectsPdf: job.expectsPdf,
    efforts: traitsOf(model).takesEffort ? { short: 'low', usual: job.effort } : undefined,
    tools: job.tools ?? null,
    outputSchema: job.outputSchema ?? null,
    ...(columns && { columns }),
    cache: job.cache ?? (options.economy ? '1h' : '5m'),
    resumption: job.resumption ?? false,
    compaction: compactionOf(job),
    references: 'reading_order',
    answerParts: output === 'direct' ? undefined : 'join_or_ask',
    expect: job.expect,
    research: researchOf(job),
    tag: job.tag,
    preview: job.preview ?? true,
    ...(notes.length > 0 && { notes }),
    policy: {
      onMaxTokens: job.onMaxTokens ?? 'continue',
      output,
      wrapUp: job.wrapUp ?? false,
      endsAfterFetch: job.endsAfterFetch,
    },
  };
}

export function titleOf(job: Pick<PinnedJob, 'prompt' | 'messages'>): string {
  const texts = blocksOf(job.messages?.[0]?.content).map((block) =>
    block.type === 'text' ? block.text : '',
  );
  return excerpt(job.prompt ?? texts.join(' '), 120);
}

/** A day as YYYY-MM-DD, in the given time zone or this machine's. */
export function dateOf(moment: Date, timeZone?: string): string {
  return moment.toLocaleDateString('sv-SE', { timeZone });
}

function compactionOf({ compaction }: PinnedJob): FrozenJob['compaction'] {
  if (!compaction) return null;
  const triggerTokens = compaction === true ? 150_000 : compaction.triggerTokens;
  return { triggerTokens, instructions: COMPACTION_INSTRUCTIONS };
}

/** The API refuses citations together with an output format, and web tools cite. */
function outputMode(job: PinnedJob, tools: BetaToolUnion[]): Policy['output'] {
  if (!job.outputSchema) return 'none';
  const cites =
    tools.some((tool) => tool.type?.startsWith('web_')) ||
    job.messages?.some(({ content }) => blocksOf(content).some((block) => 'citations' in block));
  return cites ? 'last_call' : 'direct';
}

async function openingMessages(
  job: PinnedJob,
  options: FreezeOptions,
  cite: boolean,
): Promise<BetaMessageParam[]> {
  const files: BetaContentBlockParam[] = [];
  for (const { name, sha256 } of job.attachments ?? []) {
    const content = await options.readAttachment(sha256);
    if (!content) throw new Error(`The attachment ${name} is missing from the store.`);
    files.push(await attachmentBlock(name, content, cite));
  }
  const messages: BetaMessageParam[] = job.messages ?? [{ role: 'user', content: job.prompt ?? '' }];
  // Content is always a list of blocks, so that a cache mark can be added later without changing its shape.
  const first = messages.findIndex(({ role }) => role === 'user');
  return messages.map((message, index) =>
    message.role === 'system'
      ? message
      : { ...message, content: [...(index === first ? files : []), ...blocksOf(message.content)] },
  );
}

function blocksOf(content: BetaMessageParam['content'] = []): BetaContentBlockParam[] {
  return typeof content === 'string'
    ? [{ type: 'text', text: content }]
    : (content as BetaContentBlockParam[]);
}
