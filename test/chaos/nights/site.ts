/** One installation under test: a Temporal server, a store, workers and a simulator, none of them shared. */
import { join } from 'node:path';
import pLimit from 'p-limit';
import { onTestFinished, vi } from 'vitest';
import { connect } from '../../../src/index.js';
import { openStore } from '../../../src/store/store.js';
import { startSimulator } from '../../../src/testing/index.js';
import { startSeaweed } from '../../support/seaweed.js';
import { tempFolder } from '../../support/world.js';
import { ownServer } from '../own-server.js';
import { isKill } from './faults.js';
import { Fleet } from './fleet.js';
import { replyTo, tagIn } from './jobs.js';
import { startRelay } from './relay.js';

export const CALM = 'calm';
const OUTAGE_MS = 500;

/** What the relays do when a trap springs. */
const EFFECTS = {
  'Message Batch call gets 503': { status: 503 },
  'Message Batch reply lost': { cut: 'after' },
  'write refused': { status: 503 },
  'write unconfirmed': { cut: 'after' },
  'read failed': { cut: 'before' },
  'store outage': { status: 500 },
  'kill before a commit': { cut: 'before' },
  'kill after a commit': { cut: 'after' },
  'kill before a receipt': { cut: 'after' },
};
const MESSAGE_BATCH_TRAPS = Object.keys(EFFECTS).filter((kind) => kind.startsWith('Message Batch'));
const ORDER_TRAPS = ['kill before a receipt', ...MESSAGE_BATCH_TRAPS];
const REQUEST_TRAPS = ['kill the command', 'kill Temporal'];
const WRITE_TRAPS = Object.keys(EFFECTS).filter((kind) => /write|commit|outage/.test(kind));

/** `kind` is `folder` or `s3`. */
export async function openSite(kind, strikes) {
  const home = tempFolder();
  const site = {
    kind,
    home,
    strikes,
    out: join(home, 'out'),
    /** Faults of Temporal take turns with each other, and with the commands that start a night. */
    temporalTurn: pLimit(1),
    temporalBackAt: 0,
    disturbTemporal: (act) =>
      site
        .temporalTurn(() => act().finally(() => (site.temporalBackAt = Date.now())))
        .catch((error) => site.fleet.crashes.push({ name: 'Temporal', error })),
    setTrap(worker, fault, skip) {
      if ([...ORDER_TRAPS, ...REQUEST_TRAPS].includes(fault) || (kind === 's3' && fault in EFFECTS))
        worker.traps.set(fault, skip);
      else worker.send({ kind: fault, skip });
    },
  };

  let storeIsAwayUntil = 0;
  function spring(call, faults) {
    const worker = site.fleet.senderOf(call);
    const fault = worker.traps.spring(...faults);
    const onStrike = () => {
      if (fault === 'store outage') storeIsAwayUntil = Date.now() + OUTAGE_MS;
      if (!isKill(fault) || worker.kill()) strikes.add(site, fault, worker, call.url);
    };
    return fault && { ...EFFECTS[fault], onStrike };
  }

  site.api = await startSimulator({
    keepBodies: false,
    script(request) {
      const fault = tagIn(request.prompt).night === CALM ? undefined : strikes.draw(site, request);
      const reply = site.fleet.senderOf(request).night?.replyTo(request) ?? replyTo(request);
      return fault?.error ? fault : { ...reply, ...fault };
    },
  });
  site.apiRelay = await startRelay(site.api.url, (call) => {
    if (!call.url.includes('/batches')) return undefined;
    const isOrder = call.method === 'POST' && !call.url.includes('/cancel');
    return spring(call, isOrder ? ORDER_TRAPS : MESSAGE_BATCH_TRAPS);
  });
  onTestFinished(() => (site.apiRelay.close(), site.api.close()));

  const store = { LONGHAUL_STORE: join(home, 'store') };
  if (kind === 's3') {
    const seaweed = await startSeaweed();
    const relay = await startRelay(seaweed.config.endpoint, (call) => {
      if (Date.now() < storeIsAwayUntil) return EFFECTS['store outage'];
      return spring(call, call.method === 'PUT' ? WRITE_TRAPS : ['read failed']);
    });
    onTestFinished(() => (relay.close(), vi.unstubAllEnvs(), seaweed.stop()));
    // The test's own client goes straight to the store.
    for (const [name, value] of Object.entries(seaweed.env)) vi.stubEnv(name, value);
    Object.assign(store, seaweed.env, { LONGHAUL_STORE: seaweed.url, AWS_ENDPOINT_URL: relay.url });
  }

  site.server = await ownServer(home, onTestFinished);
  const env = {
    ...{ PATH: process.env.PATH, HOME: home, LONGHAUL_HOME: home, CHAOS_OUT: site.out },
    ...{ ANTHROPIC_BASE_URL: site.apiRelay.url, ...site.server.env, ...store },
  };
  site.store = await openStore(store.LONGHAUL_STORE);
  site.longhaul = await connect({ env });
  site.fleet = new Fleet(env, (...strike) => strikes.add(site, ...strike));
  await site.fleet.start();
  onTestFinished(async () => {
    site.isClosed = true;
    await site.temporalTurn(() => Promise.all([site.fleet.close(), site.longhaul.close()]));
  });
  return site;
}
