import { randomUUID } from 'node:crypto';
import { heartbeat } from '@temporalio/activity';
import { goesOn, takeTurn } from './conversation.js';

/** A third of Longhaul's heartbeat timeout, which is as seldom as it beats. */
const HEARTBEAT_MS = 10_000;

/** In memory, so that a request is the same as Longhaul's and history holds none of it. */
const conversations = new Map();

function activitiesAround(turn) {
  async function request(prompt) {
    if (!conversations.has(prompt)) conversations.set(prompt, [{ role: 'user', content: prompt }]);
    const hasMore = goesOn(await turn(conversations.get(prompt)));
    if (!hasMore) conversations.delete(prompt);
    return hasMore;
  }
  return { request, nothing: async () => undefined };
}

export const activities = activitiesAround(takeTurn);

/** The least that survives a crash: each request heartbeats, and syncs a record before it and its response after. */
export async function durableActivities(store) {
  const storage = (await import('../../dist/store/folder.js')).folderStorage(store);
  const save = (record) => storage.create(`records/${randomUUID()}`, Buffer.from(JSON.stringify(record)));
  const durable = activitiesAround(async (messages) => {
    await save({ attempt: messages.length });
    const timer = setInterval(heartbeat, HEARTBEAT_MS);
    const response = await takeTurn(messages).finally(() => clearInterval(timer));
    await save(response);
    return response;
  });
  // The turn has run the tool. This is the step that would keep it from running twice.
  const tool = () => save({ tool: 'started' }).then(() => save({ tool: 'ended' }));
  return { ...durable, save, tool };
}
