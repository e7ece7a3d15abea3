// One turn with the Anthropic SDK alone, asking for what Longhaul asks for by default.
import Anthropic from '@anthropic-ai/sdk';
import { LOOK_UP, lookUp } from './look-up.js';

const client = new Anthropic();
const TOOLS = [
  { type: 'web_search_20260318', name: 'web_search' },
  { type: 'web_fetch_20260318', name: 'web_fetch' },
  { name: LOOK_UP.name, description: LOOK_UP.description, input_schema: LOOK_UP.inputSchema },
];

/** Streams a response and runs its tool calls, and adds both to `messages`. */
export async function takeTurn(messages) {
  const response = await client.messages
    .stream({
      model: 'claude-sonnet-5-6',
      max_tokens: 32_000,
      cache_control: { type: 'ephemeral' },
      tools: TOOLS,
      messages,
    })
    .finalMessage();
  messages.push({ role: 'assistant', content: response.content });
  if (response.stop_reason === 'tool_use') {
    const calls = response.content.filter(({ type }) => type === 'tool_use');
    messages.push({ role: 'user', content: await Promise.all(calls.map(resultOf)) });
  }
  return response;
}

export const goesOn = (response) => ['tool_use', 'pause_turn'].includes(response.stop_reason);

async function resultOf({ id, input }) {
  return { type: 'tool_result', tool_use_id: id, content: await lookUp(input) };
}
