// What a run leaves in Temporal and in a store. Sizes hardly vary, so each contender runs once.
import { existsSync } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { startLonghaul, startPeer, startPeerWithStorage, UNLIMITED } from '../contenders.js';
import { atLeast, atMost, duration, size, table, times } from '../markdown.js';
import { assertWhole, bounded, metered } from '../sampling.js';
import { promptFor } from '../simulator/prompts.js';

const PATIENCE_MS = 10_000;

export async function history(lab) {
  const { title, body, longhaul, peer } = await compare(lab, { steps: lab.quick ? 10 : 30, kilobytes: 20 });
  const saving = peer.historyBytes / longhaul.historyBytes;
  const measure = `History of AI SDK on Temporal for ${title}, against Longhaul's`;
  return { title: `History for ${title}`, body, targets: [atLeast(measure, saving, 200, times)] };
}

export async function store(lab) {
  const { title, body, longhaul } = await compare(lab, { steps: lab.quick ? 12 : 30, kilobytes: 200 });
  const measure = `Store for ${title}, against the content`;
  return { title: `Store for ${title}`, body, targets: [atMost(measure, longhaul.overhead, 1.15, times)] };
}

async function compare(lab, sizes) {
  const contenders = await Promise.all([startLonghaul(lab), startPeer(lab), startPeerWithStorage(lab)]);
  const results = [];
  for (const contender of contenders) results.push(await weigh(lab, contender, sizes));
  const [longhaul, peer] = results;
  if (longhaul.unfinished) throw new Error(`Longhaul did not finish: ${longhaul.unfinished}`);
  const body = table(
    ['Contender', 'Requests', 'History', 'Store', 'Store against content', 'Time', 'Worker CPU'],
    results.map(({ name, requests, unfinished, historyBytes, storeBytes, overhead, ms, cpuMs }) => [
      name,
      requests,
      ...(unfinished
        ? [unfinished, '', '', '', '']
        : [size(historyBytes), size(storeBytes), times(overhead), duration(ms), duration(cpuMs)]),
    ]),
  );
  return { title: `${sizes.steps} x ${sizes.kilobytes} KB`, body, longhaul, peer };
}

async function weigh(lab, contender, sizes) {
  const prompt = promptFor('tools', sizes);
  const run = () => bounded(lab, prompt, contender.run(prompt, UNLIMITED), PATIENCE_MS);
  const { value: outcome, ms, cpuMs } = await metered(contender, run);
  // One that is stuck would slow the next.
  await contender.stop();
  const traffic = await lab.traffic(prompt);
  const common = { name: contender.name, requests: traffic.requests };
  if (!outcome.claimsSuccess) return { ...common, unfinished: outcome.ending };

  assertWhole(contender, outcome, traffic, sizes);
  const { historySize: historyBytes } = await lab.temporal.workflow.getHandle(outcome.id).describe();
  const storeBytes = await bytesIn(contender.store);
  const overhead = storeBytes / (sizes.steps * sizes.kilobytes * 1000);
  return { ...common, historyBytes, storeBytes, overhead, ms, cpuMs };
}

async function bytesIn(folder) {
  const names = existsSync(folder) ? await readdir(folder, { recursive: true }) : [];
  const entries = await Promise.all(names.map((name) => stat(join(folder, name))));
  return entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0);
}
