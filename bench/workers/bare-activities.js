import { goesOn, takeTurn } from './conversation.js';

/** In memory, so that a request is the same as Longhaul's and history holds none of it. */
const conversations = new Map();

async function request(prompt) {
  if (!conversations.has(prompt)) conversations.set(prompt, [{ role: 'user', content: prompt }]);
  const hasMore = goesOn(await takeTurn(conversations.get(prompt)));
  if (!hasMore) conversations.delete(prompt);
  return hasMore;
}

export const activities = { request, nothing: async () => undefined };
