/** The figures of a run of the suite, and what it keeps of a night that broke a promise. */
import { cpSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { table } from '../../../src/cli/views/table.js';
import { FAULTS } from './faults.js';

export function figuresOf(night, violations) {
  const { runs, requests, looks } = night.facts;
  const count = (items, outcome) => items.filter((item) => item.outcome === outcome).length;
  const attempts = runs.flatMap((run) => run.attempts);
  return {
    nights: 1,
    seconds: Math.round((Date.now() - night.began) / 1000),
    kills: night.kills ?? 0,
    looks: looks.length,
    runs: runs.length,
    requests: requests.length,
    served: count(requests, 'served'),
    stored: count(attempts, 'stored'),
    duplicate: count(attempts, 'duplicate'),
    lost: count(attempts, 'lost'),
    stopped: night.stops.size,
    violations: violations.length,
  };
}

export function faultTable(struck, stores) {
  const counts = (some) => [
    ...stores.map((store) => some.filter((one) => one.store === store).length),
    some.length,
  ];
  const rows = Object.entries(FAULTS)
    .map(([kind, { of }]) => [of, kind, ...counts(struck.filter((one) => one.kind === kind))])
    .sort(([a], [b]) => a.localeCompare(b));
  return table([['of', 'fault', ...stores, 'all'], ...rows, ['all', '', ...counts(struck)]]);
}

export function killTable(kills) {
  const victims = [...new Set(kills.map(({ victim }) => victim))].sort();
  const rows = victims.map((name) => [name, kills.filter(({ victim }) => victim === name).length]);
  return table([['killed', 'times'], ...rows, ['all', kills.length]]);
}

export function nightTable(judged) {
  if (judged.length === 0) return '';
  const columns = Object.keys(judged[0].figures);
  const row = (name, some) => [
    name,
    ...columns.map((column) => some.reduce((sum, { figures }) => sum + figures[column], 0)),
  ];
  const rowsBy = (field) =>
    [...new Set(judged.map((one) => one[field]))].sort().map((name) =>
      row(
        name,
        judged.filter((one) => one[field] === name),
      ),
    );
  return table([['night', ...columns], ...rowsBy('kind'), ...rowsBy('store'), row('all', judged)]);
}

/** Writes the night's requests, faults, logs and histories into a folder, since its site ends with the test. */
export async function keepEvidence(folder, night, violations, struck) {
  const { store } = night;
  const { fleet, server, kind } = night.site;
  mkdirSync(folder, { recursive: true });
  const write = (name, text) => writeFileSync(join(folder, encodeURIComponent(name)), text);
  const faults = struck.filter(({ store, at }) => store === kind && at >= night.began);
  write('night.json', JSON.stringify({ kind: night.kind, violations, ...night.facts, faults }, null, 1));
  write('processes.log', fleet.logOf(night));
  if (existsSync(night.out)) cpSync(night.out, join(folder, 'out'), { recursive: true });

  const { address } = await server.running();
  const connection = Connection.lazy({ address });
  const client = new Client({ connection });
  // A night of tables has a store to itself.
  const isOurs = (id) => night.batches?.some((batch) => id.startsWith(batch.id)) ?? true;
  for (const place of ['batches', 'runs']) {
    for (const id of (await store.ids(place)).filter(isOurs)) {
      const { folder: log } = place === 'runs' ? store.run(id) : store.batch(id);
      const names = (await store.storage.list(log)).filter((name) => /^\d+\.json$/.test(name));
      write(
        `${id}.jsonl`,
        Buffer.concat(await Promise.all(names.map((name) => store.storage.read(`${log}/${name}`)))),
      );
      const history = await client.workflow.getHandle(id).fetchHistory().then(historyToJSON).catch(String);
      write(`${id}.history.json`, history);
    }
  }
  await connection.close();
}
