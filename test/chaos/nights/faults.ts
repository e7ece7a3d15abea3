/**
 * Every kind of fault. Each model request draws at most one from each list, by `chance` in a thousand. A fault is
 * counted only when it strikes, which for some is later, or never.
 */
import { setTimeout as sleep } from 'node:timers/promises';

/** Longer than the workers' heartbeat timeout. */
const FREEZE_MS = 3000;
const OUTAGE_MS = 500;
/** A task that Temporal has lost is retried after ten seconds, and until then little happens. */
const RECOVERY_MS = 12_000;

const isDirect = ({ request }) => request.via === 'stream';
const isEconomy = ({ request }) => request.via === 'batch';
/** The fifth lost attempt in a row rightly ends a run, and other faults may add to these. */
const mayLose = (aim) => isDirect(aim) && aim.losses < 2;
const mayStop = (aim) => aim.worker.isReady && (!aim.worker.isStanding || aim.site.fleet.isWhole);
const mayStopTemporal = (aim) =>
  (mayLose(aim) || isEconomy(aim)) &&
  aim.site.temporalTurn.activeCount === 0 &&
  Date.now() - aim.site.temporalBackAt > RECOVERY_MS;
const mayStopApi = (aim) => mayLose(aim) && !aim.site.isApiOut;

/** The simulator's own record says whether it struck. */
const reply = (chance, when, outcome, step) => ({
  of: 'API',
  chance,
  when,
  isLoss: when === mayLose,
  strike: ({ request, count }) => (count(() => request.outcome === outcome), step),
});

/** Strikes while the response is on its way, if its client is still there. */
const midStream = (of, chance, when, act) => ({
  of,
  chance,
  when,
  isLoss: true,
  strike: (aim) => ({
    midStream: () => void (aim.request.outcome === 'pending' && when(aim) && act(aim)),
  }),
});

/** Waits for one of the worker's next few calls to the store, to the Message Batches API or to `--out`. */
const trap = (of, chance, when = () => true, within = 6) => ({
  of,
  chance,
  when,
  strike: ({ site, worker, kind, number }) => site.setTrap(worker, kind, number % within),
});

export const IN_THE_REPLY = {
  '429': reply(70, isDirect, 'error', { error: 429, retryAfter: 0.02 }),
  '529': reply(170, isDirect, 'error', { error: 529 }),
  '500': reply(110, isDirect, 'error', { error: 500 }),
  'connection cut': reply(60, mayLose, 'error', { error: 'hangup' }),
  'stream reset': reply(50, mayLose, 'broken', { fault: 'reset' }),
  'stream ends early': reply(50, mayLose, 'broken', { fault: 'eof' }),
  'error in the stream': reply(50, mayLose, 'broken', { fault: 'overloaded' }),
  'garbage in the stream': reply(40, mayLose, 'broken', { fault: 'garbage' }),
  'stream stalls': reply(8, mayLose, 'abandoned', { fault: 'stall' }),
  'reset after the end': reply(30, isDirect, 'served', { fault: 'reset_after_stop' }),
  'Message Batch errored': reply(200, isEconomy, 'error', { error: 529 }),
  'Message Batch expired': reply(150, isEconomy, 'abandoned', { error: 'expired' }),

  'outage of 503s': midStream('API', 6, mayStopApi, async ({ site, count }) => {
    const { api } = site;
    const [from, began] = [api.requests.length, api.startOutage(503)];
    site.isApiOut = true;
    await began.then(() => sleep(OUTAGE_MS));
    if (api.requests.slice(from).some(({ via }) => via === 'stream')) count();
    await api.endOutage();
    site.isApiOut = false;
  }),
  'outage of the network': midStream('API', 4, mayStopApi, async ({ site, count }) => {
    site.isApiOut = true;
    site.apiRelay.close();
    count();
    await sleep(OUTAGE_MS);
    if (!site.isClosed) await site.apiRelay.reopen();
    site.isApiOut = false;
  }),

  'kill a worker': midStream(
    'process',
    8,
    (aim) => mayLose(aim) && mayStop(aim) && aim.worker.isStanding,
    ({ worker, count }) => worker.kill() && count(),
  ),
  'kill the command': midStream(
    'process',
    30,
    (aim) => mayLose(aim) && mayStop(aim) && !aim.worker.isStanding,
    ({ worker, count }) => worker.kill() && count(),
  ),
  freeze: midStream(
    'process',
    16,
    (aim) => mayLose(aim) && mayStop(aim) && !aim.worker.isFrozen,
    async ({ worker, count }) => {
      worker.isFrozen = worker.signal('SIGSTOP');
      if (worker.isFrozen) count();
      await sleep(FREEZE_MS);
      worker.signal('SIGCONT');
      worker.isFrozen = false;
    },
  ),

  'kill Temporal': midStream('Temporal', 3, mayStopTemporal, ({ site, count }) =>
    site.disturbTemporal(async () => {
      await site.server.kill();
      count();
      await site.server.running();
    }),
  ),
  'freeze Temporal': midStream('Temporal', 4, mayStopTemporal, ({ site, count }) =>
    site.disturbTemporal(async () => {
      const { pid } = await site.server.running();
      process.kill(pid, 'SIGSTOP');
      count();
      await sleep(FREEZE_MS);
      process.kill(pid, 'SIGCONT');
    }),
  ),
};

export const AFTER_THE_REPLY = {
  'Message Batch call gets 503': trap('API', 100, isEconomy),
  'Message Batch reply lost': trap('API', 100, isEconomy),
  'write refused': trap('store', 190),
  'write unconfirmed': trap('store', 160),
  'read failed': trap('store', 190),
  'store outage': trap('store', 6),
  'output refused': trap('store', 10),
  'kill before a commit': trap('process', 4, mayStop),
  'kill after a commit': trap('process', 4, mayStop),
  'kill while writing output': trap('process', 3, mayStop),
  'kill before a receipt': trap('process', 4, (aim) => isEconomy(aim) && mayStop(aim), 1),
};

export const FAULTS = { ...IN_THE_REPLY, ...AFTER_THE_REPLY };

export const isKill = (kind) => kind.startsWith('kill');
