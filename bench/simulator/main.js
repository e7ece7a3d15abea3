// The simulator's process.
import { startSimulator } from 'longhaul/testing';
import { serve } from '../service.js';
import { isAboutPlant, plantReply } from './plants.js';
import { SCRIPTS } from './scripts.js';
import { isAboutTable, served as servedForTables, tableReply } from './table.js';

/** By the id in the prompt. */
const groups = new Map();

function groupOf(prompt) {
  const { id } = JSON.parse(prompt);
  if (!groups.has(id)) groups.set(id, { requests: [], asked: new Set(), held: new Map() });
  return groups.get(id);
}

const api = await startSimulator({
  keepBodies: false,
  script(request) {
    if (isAboutPlant(request)) return plantReply(request);
    if (isAboutTable(request)) return tableReply(request);
    const { script, job, ...sizes } = JSON.parse(request.prompt);
    const { requests, asked, held } = groupOf(request.prompt);
    const { turn } = request;
    const isRepeat = asked.has(`${job} ${turn}`);
    asked.add(`${job} ${turn}`);
    requests.push(request);
    const hold = () => new Promise((release) => held.set(request, release));
    return SCRIPTS[script]({ ...sizes, turn, isRepeat, hold });
  },
});

serve({
  url: () => api.url,
  setRateLimits: (limits) => api.setRateLimits(limits),
  startOutage: (kind) => api.startOutage(kind),
  endOutage: () => api.endOutage(),
  /** Includes the requests that a limit or an outage refused, which no script sees. */
  since(at) {
    const requests = api.requests.filter((request) => request.at >= at);
    const served = requests.filter(({ outcome }) => outcome === 'served');
    const calls = api.calls.filter((call) => call.at >= at);
    return {
      served: served.length,
      refused: requests.length - served.length,
      firstAt: requests[0]?.at,
      calls: calls.length,
      messageBatches: calls.filter(({ method, path }) => method === 'POST' && path.endsWith('/batches'))
        .length,
    };
  },
  servedForTables: () => servedForTables,
  release: (prompt) => groupOf(prompt).held.forEach((release) => release()),
  requestCount: (prompt) => groupOf(prompt).requests.length,
  traffic(prompt) {
    const { requests, held } = groupOf(prompt);
    return {
      requests: requests.length,
      firstAt: requests[0]?.at,
      turns: Math.max(0, ...requests.map(({ turn }) => turn + 1)),
      bytes: requests.reduce((sum, { bytes }) => sum + bytes, 0),
      largestBytes: Math.max(0, ...requests.map(({ bytes }) => bytes)),
      held: [...held.keys()].filter(({ outcome }) => outcome === 'pending').length,
    };
  },
  /** Includes the requests that were refused as invalid, which no script sees. */
  account(prompt) {
    const isOurs = (request) => request.prompt === prompt;
    const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens } = api.bill(isOurs);
    return {
      outcomes: api.requests.filter(isOurs).map(({ outcome }) => outcome),
      tokens: inputTokens + outputTokens + cacheReadTokens + cacheWriteTokens,
    };
  },
});
