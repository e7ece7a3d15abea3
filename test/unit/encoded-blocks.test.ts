import { expect, it, vi } from 'vitest';
import { encodeRequest } from '../../src/claude/encode.js';
import { Store } from '../../src/store/store.js';
import { memoryStorage, recordsOf } from '../fixtures/logs.js';

const found = (text) => ({ type: 'web_search_tool_result', tool_use_id: 'call', content: [{ title: text }] });

async function written(blocks) {
  const store = new Store(memoryStorage());
  const log = store.run('run');
  for (const record of recordsOf([{ stop: 'pause_turn', before: blocks }])) await log.append(() => record);
  return { store, log };
}

it('gives the writer of a segment the state that every reader gets', async () => {
  const call = { type: 'server_tool_use', id: 'call', name: 'web_search', caller: undefined };
  // As the SDK builds a call's input.
  Object.defineProperty(call, 'input', { get: () => ({ query: '"$&" block 0.5' }), enumerable: true });
  const { store, log } = await written([call, found('é🔋"\\\ud800'.repeat(3000)), found('small')]);
  const reader = await store.run('run').sync();
  expect(log.state.conversation.segments).toStrictEqual(reader.state.conversation.segments);
  expect(log.state.conversation.blocks).toHaveLength(4);
  expect(log.bytes).toBe(reader.bytes);
});

it('encodes a search result once, for the store and for every request', async () => {
  const toJSON = vi.fn(() => found('long '.repeat(3000)));
  const block = { ...found(''), toJSON };
  const { log } = await written([block]);
  expect(log.state.conversation.blocks[0]).toBe(block);
  const messages = [{ role: 'assistant', content: log.state.conversation.blocks }];
  const requests = [1, 2].map(() => JSON.parse(Buffer.concat(encodeRequest({ model: 'm', messages }))));
  expect(requests[1].messages[0].content[0]).toEqual(found('long '.repeat(3000)));
  expect(toJSON).toHaveBeenCalledOnce();
});
