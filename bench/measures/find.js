// `find` on a simulated web. It tests the method, and not Claude: the stand-in for the model reads and judges without fault.
import { join } from 'node:path';
import { connect } from 'longhaul';
import { blocks, startSimulator } from 'longhaul/testing';
import { localWorker } from 'longhaul/worker';
import { openStore } from '../../dist/store/store.js';
import { foundIn, itemsOf, unseenIn } from '../../dist/tasks/find/found.js';
import { lookalikesIn, requestsFor } from '../../dist/tasks/find/names.js';
import { tagsIn } from '../../dist/testing/demo-tables.js';
import { atLeast, table } from '../markdown.js';
import { median } from '../sampling.js';
import { Web } from '../simulator/web.js';

const BRANCHES = 8;
/** What a branch is taken to use. Every other request is billed by its size. */
const BRANCH_USAGE = { inputTokens: 60_000, outputTokens: 3000, webSearchRequests: 5 };
const percent = (share) => `${(share * 100).toFixed(1)}%`;

export async function find(lab) {
  const rounds = lab.quick ? 1 : 5;
  const web = new Web(1);
  const whole = await wholeRun(lab, web, rounds);
  const trials = Array.from({ length: lab.quick ? 10 : 200 }, (_, index) =>
    estimates(new Web(index + 2), rounds),
  );
  const heldIn = (all) => all.filter(({ said, left }) => said <= left).length / all.length;
  const rows = whole.map(({ names, costUsd }, round) => {
    const after = trials.map((trial) => trial[round]);
    return [
      round + 1,
      percent(web.countOf(names) / web.things.length),
      names.length - web.countOf(names),
      `$${costUsd.toFixed(2)}`,
      `${median(after.map(({ said }) => said))} of ${median(after.map(({ left }) => left))}`,
      percent(heldIn(after)),
    ];
  });
  return {
    title: 'Finding a list',
    body: table(['Round', 'Recall', 'Duplicates', 'Cost', 'Said to be unseen', 'A true lower bound'], rows),
    targets: [atLeast('Estimates of the unseen that are a lower bound', heldIn(trials.flat()), 0.9, percent)],
  };
}

/** One real run. What it has after a round is what it tells its planner, and in the end its result. */
async function wholeRun(lab, web, rounds) {
  const api = await startSimulator({ script: modelOn(web) });
  const env = { ...lab.env, ANTHROPIC_BASE_URL: api.url };
  const store = join(lab.home, 'find');
  const longhaul = await connect({ env, store, worker: localWorker() });
  try {
    const { id, status, items } = await (
      await longhaul.find('Makers of cells', { rounds, budgetUsd: 40 })
    ).result();
    if (status !== 'completed') throw new Error(`The search ended as ${status}.`);
    const told = api.requests.flatMap(({ prompt }) =>
      tagsIn(prompt, 'found').map(({ text }) => text.split('\n')),
    );
    const { state: run } = await (await openStore(store)).run(id).sync();
    const costs = [];
    for (const { task, spend } of run.sideRuns.all) {
      if (task === 'plan' || task === 'gaps') costs.push(0);
      costs[costs.length - 1] += spend.costUsd;
    }
    return [...told, items.map(({ name }) => name)].map((names, round) => ({ names, costUsd: costs[round] }));
  } finally {
    await longhaul.close();
    await api.close();
  }
}

function modelOn(web) {
  const searches = [];
  const json = (value) => ({ content: [blocks.text(JSON.stringify(value))] });
  return ({ prompt, body }) => {
    const [shape] = Object.keys(body.output_config?.format?.schema.properties ?? {});
    if (shape === 'questions') {
      const questions = Array.from(
        { length: BRANCHES },
        () => `Search ${searches.push(web.search(searches.length))}`,
      );
      return json({ questions });
    }
    if (shape === 'same') {
      const names = tagsIn(prompt, 'candidate').map(({ text }) => text.split('\n')[0]);
      return json({ same: web.sameAmong(names).map((group) => group.map((index) => index + 1)) });
    }
    const found = searches[Number(/Search (\d+)/.exec(prompt)[1]) - 1];
    if (shape === 'candidates')
      return json({
        candidates: found.map(({ name, url }, index) => ({ name, url, match: 'yes', claims: [index + 1] })),
      });
    const notes = found.map(({ name, site }) =>
      blocks.text(`${name} makes cells.\n`, [{ url: site, title: name }]),
    );
    return {
      content: [blocks.search('cells'), blocks.text(`${prompt.split('\n')[0]}:\n`), ...notes],
      usage: BRANCH_USAGE,
    };
  };
}

/** The rules that merge and estimate, with no server: what they say is unseen after each round, and what is. */
function estimates(web, rounds) {
  const [sightings, same, asked] = [[], [], []];
  return Array.from({ length: rounds + 1 }, (_, round) => {
    for (let branch = round * BRANCHES; branch < (round + 1) * BRANCHES; branch++)
      sightings.push(
        ...web.search(branch).map((seen) => ({ ...seen, match: 'yes', claims: [0], branch, round })),
      );
    const { names } = foundIn(sightings, same, []);
    for (const request of requestsFor(lookalikesIn(names), asked)) {
      const keys = [...request];
      asked.push(keys);
      const groups = web.sameAmong(keys.map((key) => names.get(key).name));
      same.push(...groups.map((group) => group.map((index) => keys[index])));
    }
    const found = foundIn(sightings, same, []);
    return {
      said: unseenIn(found),
      left: web.things.length - web.countOf(itemsOf(found).map(({ name }) => name)),
    };
  });
}
