/** What the API refuses in a conversation. */
import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isBlank, isCall, isServerCall, isServerResult, isThinking } from './blocks.js';
import { checkContent, isMadeByCode } from './content-rules.js';
import { asBlocks, type Conversation, type Message } from './conversation.js';
import { rejectIf } from './errors.js';
import type { History } from './history.js';
import { COMPACTION_BETA, filtersDynamically, modelOf, toolsOf } from './parameter-rules.js';
import type { Block } from './types.js';

export interface Submission {
  body: MessageCreateParams;
  betas: string[];
  conversation: Conversation;
  /** Whether a valid resumption token vouches for the final assistant message. */
  resuming: boolean;
}

/** Returns the calls that still wait for a result. */
export function checkMessages(submission: Submission, history: History): Block[] {
  const { body, conversation } = submission;
  checkRoles(conversation.messages);
  for (const { role, blocks } of conversation.messages) for (const block of blocks) checkBlock(block, role);
  checkContent(body);
  checkSummaries(submission);
  const waiting = pairCalls(submission);
  checkWaitingCalls(waiting, submission, history);
  checkEnding(submission, history);
  history.checkSignatures(conversation);
  return waiting;
}

function checkRoles(messages: Message[]): void {
  const first = messages[0];
  rejectIf(
    first?.role !== 'user' && first?.blocks[0]?.type !== 'compaction',
    'The first message must be from the user',
  );
  messages.forEach(({ role, blocks }, index) => {
    const [previous, next] = [messages[index - 1], messages[index + 1]];
    rejectIf(!['user', 'assistant', 'system'].includes(role), `messages: unexpected role \`${role}\``);
    rejectIf(
      blocks.length === 0 && (next ?? role !== 'assistant'),
      'All messages must have non-empty content, except for a final assistant message',
    );
    rejectIf(
      next && blocks.slice(-1).some(isThinking),
      'An assistant message cannot end in a thinking block',
    );
    if (role !== 'system') return;
    rejectIf(
      (previous?.role !== 'user' && !previous?.blocks.slice(-1).some(isServerResult)) ||
        next?.role === 'user',
      'A system message must follow a user turn or a server tool result, and precede an assistant turn',
    );
  });
}

function checkBlock(block: Block, role: string): void {
  const nested =
    block.type === 'tool_result' && Array.isArray(block.content) ? (block.content as Block[]) : [];
  rejectIf(isBlank(block) || nested.some(isBlank), 'Text content blocks must contain non-whitespace text');
  rejectIf(block.type.startsWith('incomplete_'), `\`${block.type}\` cannot be sent back`);
  rejectIf(block.type === 'thinking' && !block.signature, 'A thinking block needs its `signature`');
  rejectIf(
    block.type === 'tool_result' && block.status && block.is_error !== undefined,
    'A `tool_result` cannot have both `status` and `is_error`',
  );
  rejectIf(
    role === 'assistant'
      ? ['document', 'tool_result'].includes(block.type)
      : isCall(block) || isThinking(block),
    `A \`${block.type}\` block is not allowed in a message of role \`${role}\``,
  );
  const { citations } = block as { citations?: { length?: number } | null };
  rejectIf(role === 'user' && citations?.length, 'User text cannot have `citations`');
}

function checkSummaries({ body, betas }: Submission): void {
  const seen = new Set<unknown>();
  for (const { role, content } of body.messages) {
    for (const block of asBlocks(content).filter(({ type }) => type === 'compaction')) {
      rejectIf(!betas.includes(COMPACTION_BETA), `A compaction block needs the ${COMPACTION_BETA} beta`);
      rejectIf(role !== 'assistant', 'A compaction block belongs in an assistant message');
      rejectIf(seen.has(block.encrypted_content), 'A compaction block appears twice');
      if (block.encrypted_content) seen.add(block.encrypted_content);
    }
  }
}

function pairCalls({ conversation, resuming }: Submission): Block[] {
  const ids = new Set<string | undefined>();
  const clientCalls = new Map<string | undefined, Block>();
  const serverCalls = new Map<string | undefined, Block>();
  const list = (calls: typeof clientCalls): string => [...calls.keys()].join(', ');
  const checkAnswered = (): void =>
    rejectIf(
      clientCalls.size,
      `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${list(clientCalls)}`,
    );

  for (const { role, blocks } of conversation.messages) {
    for (const block of blocks) {
      if (isCall(block)) {
        rejectIf(ids.has(block.id), `\`tool_use\` ids must be unique: ${String(block.id)}`);
        ids.add(block.id);
        (isServerCall(block) ? serverCalls : clientCalls).set(block.id, block);
      } else if (block.type.endsWith('tool_result')) {
        const answered = (isServerResult(block) ? serverCalls : clientCalls).delete(block.tool_use_id);
        rejectIf(
          !answered,
          `Unexpected \`tool_use_id\` in a \`${block.type}\` block: ${String(block.tool_use_id)}`,
        );
      } else if (role !== 'assistant') {
        checkAnswered();
        rejectIf(serverCalls.size, `Server tool calls were found without a result: ${list(serverCalls)}`);
      }
    }
    if (role !== 'assistant') checkAnswered();
  }
  if (!resuming) checkAnswered();
  return [...serverCalls.values(), ...clientCalls.values()];
}

function checkWaitingCalls(waiting: Block[], { body, conversation }: Submission, history: History): void {
  const recorded = new Set(
    conversation.entries.filter((entry) => history.isRecorded(entry)).map(({ block }) => block),
  );
  for (const call of waiting.filter((call) => isServerCall(call) && !recorded.has(call))) {
    rejectIf(
      !isOffered(call, body),
      `A call to \`${String(call.name)}\` is pending, but its tool is not in \`tools\``,
    );
  }
  // A client call made from code has its result by now, but the code that made it still waits.
  const lastTurn = conversation.messages.findLast(({ role }) => role === 'assistant')?.blocks ?? [];
  const held = [...waiting, ...lastTurn.filter(({ type }) => type === 'tool_use')];
  rejectIf(
    !body.container && waiting.length > 0 && held.some(isMadeByCode),
    '`container` is required while a call made from code execution is pending',
  );
}

function isOffered({ type, name = '' }: Block, body: MessageCreateParams): boolean {
  return toolsOf(body).some((tool) => {
    if (type === 'mcp_tool_use') return tool.type === 'mcp_toolset';
    if (name.endsWith('code_execution')) return tool.name === 'code_execution' || filtersDynamically(tool);
    return tool.name === name;
  });
}

function checkEnding({ body, conversation, resuming }: Submission, history: History): void {
  const final = conversation.messages.at(-1);
  const last = final?.blocks.at(-1);
  if (resuming || final?.role !== 'assistant' || !last || last.type === 'compaction') return;
  const paused = isServerCall(last) || isServerResult(last) || history.endsAtPause(conversation);
  rejectIf(
    paused && body.resumption?.type === 'enabled',
    'Continuing a paused turn with resumption enabled needs its token',
    'resumption_token_required',
  );
  rejectIf(isThinking(last), 'An assistant message cannot end in a thinking block');
  rejectIf(last.text !== last.text?.trimEnd(), 'Final assistant content cannot end with trailing whitespace');
  rejectIf(
    !paused && modelOf(body).version > 4.5,
    'This model does not support assistant message prefill. The conversation must end with a user message',
  );
}
