/** MCP's Tasks, for the clients that declare them. A task's id is its work's, so any later server can answer for it. */
import { ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { DetailedTask, Task, TaskStore } from '@modelcontextprotocol/server/ext/tasks';
import { pageOf } from './pages.js';
import { reply, stateOf } from './replies.js';
import { unlessMissing, type Work } from './work.js';

const POLL_EVERY_MS = 5000;

export function taskStore(read: (id: string) => Promise<Work>): TaskStore {
  const find = (id: string): Promise<Work | undefined> => read(id).catch(unlessMissing);
  return {
    create: async ({ context }) => workingTask(await read(String(context?.id))),
    async get(id) {
      const work = await find(id);
      return work && taskOf(work);
    },
    // No task asks for input.
    update: async (id) => (await find(id)) !== undefined,
    async cancel(id) {
      const work = await find(id);
      await work?.handle.cancel();
      return work !== undefined;
    },
  };
}

function workingTask({ details: { id, startedAt } }: Work): Task & { status: 'working' } {
  return {
    taskId: id,
    status: 'working',
    createdAt: startedAt,
    lastUpdatedAt: new Date().toISOString(),
    ttlMs: null,
    pollIntervalMs: POLL_EVERY_MS,
  };
}

/** Work that stopped early is a completed task too. Its result says that it is not whole. */
async function taskOf(work: Work): Promise<DetailedTask> {
  const task = workingTask(work);
  const { status, next } = stateOf(work);
  if (status === 'running' || status === 'waiting') return task;
  if (status === 'cancelled') return { ...task, status };
  if (status === 'interrupted')
    return { ...task, status: 'failed', error: { code: ProtocolErrorCode.InternalError, message: next } };
  return {
    ...task,
    status: 'completed',
    result: { ...reply(await pageOf(work)), isError: status === 'failed' },
  };
}
