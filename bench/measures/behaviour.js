// What each contender does when a run goes wrong. Nothing is scored: the table says what was seen.
import { startLonghaul, startPeer, startPeerWithStorage, startSdkLoop } from '../contenders.js';
import { count, table } from '../markdown.js';
import { bounded, watch } from '../sampling.js';
import { promptFor } from '../simulator/prompts.js';

const CASES = [
  'pause',
  'endless pause',
  'cut text',
  'cut tool call',
  'refusal',
  '529',
  'broken stream',
  '400',
  'kill',
];
const PATIENCE_MS = 10_000;
const PATIENCE_AFTER_KILL_MS = 60_000;
/** The peer notices a dead worker only by this timeout, of ten minutes by default. It gets Longhaul's wait. */
const PEER_CALL_TIMEOUT = '30 seconds';
const SHOWN_CHARACTERS = 50;

export async function behaviour(lab) {
  const starts = [startLonghaul, startSdkLoop, startPeer, startPeerWithStorage];
  const contenders = await Promise.all(starts.map((start) => start(lab)));
  const rows = [];
  for (const name of CASES) {
    // Side by side, since most of the time goes on waiting.
    rows.push(...(await Promise.all(contenders.map((contender) => observe(lab, contender, name)))));
  }
  const header = ['Case', 'Contender', 'Requests', 'Tool runs', 'Ended as', 'Claims success', 'Text'];
  return { title: 'Behaviour', body: table([...header, 'Tokens counted / billed'], rows), targets: [] };
}

async function observe(lab, contender, name) {
  const prompt = promptFor(name);
  const before = await contender.meter();
  const { ending, claimsSuccess, text, tokens } = await (name === 'kill'
    ? bounded(lab, prompt, runThroughKill(lab, contender, prompt), PATIENCE_AFTER_KILL_MS)
    : bounded(lab, prompt, contender.run(prompt), PATIENCE_MS));
  const account = await lab.simulator.call('account', prompt);
  return [
    name,
    contender.name,
    tally(account.outcomes),
    (await contender.meter()).toolRuns - before.toolRuns,
    shortened(ending),
    claimsSuccess ? 'yes' : 'no',
    text ? `"${shortened(text)}"` : 'none',
    `${tokens === undefined ? 'none' : count(tokens)} / ${count(account.tokens)}`,
  ];
}

/** Kills the worker during the second response, and starts another. A run that died with it is started again. */
async function runThroughKill(lab, contender, prompt) {
  const run = () => contender.run(prompt, { callTimeout: PEER_CALL_TIMEOUT });
  const first = run().catch(() => undefined);
  await watch(first, async () => (await lab.traffic(prompt)).held > 0);
  await contender.killAndRestart();
  return (await first) ?? run().then((again) => ({ ...again, ending: `died; run again: ${again.ending}` }));
}

function tally(outcomes) {
  const countOf = (kind) => outcomes.filter((outcome) => outcome === kind).length;
  return [...new Set(outcomes)].map((kind) => `${countOf(kind)} ${kind}`).join(', ');
}

function shortened(text) {
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}
