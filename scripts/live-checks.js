// `npm run test:live -- --yes`: cheap checks of what a simulator cannot prove. It spends real money.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { connect } from 'longhaul';
import { localWorker } from 'longhaul/worker';
import { readFirstColumn } from '../dist/jobs/files/first-column.js';
import { checker } from './live/checker.js';
import * as evidence from './live/evidence.js';
import { readLabelled } from './live/labelled.js';
import { list } from './live/list.js';

const LIMITS = { maxCostUsd: 0.1, maxContinuations: 12, wallBudget: '10m' };
const COUNT = 'Count from 1 to 300 in digits, separated by single spaces, and write nothing else.';
const SEARCH = 'Search the web once: what is the newest Node.js release? Cite a source.';
const USE_TOOL = 'Call get_code, then tell me the code.';
const SHORT = { serverTools: [], maxTokens: 256, request: { thinking: { type: 'disabled' } } };
const filler = (lines) =>
  Array.from({ length: lines }, (_, line) => `Note ${line}: nothing of interest happened.`).join('\n');
const counted = ({ answer }) =>
  answer.trim() === Array.from({ length: 300 }, (_, index) => index + 1).join(' ');

/** By name: the job, what must hold of its result and requests, and the options. */
const ONE_RUN = {
  search: [{ prompt: SEARCH }, (result) => result.claims.length > 0],
  // The job that users get when they set nothing: the default model, with the default tools.
  default: [{ prompt: SEARCH, model: undefined }, (result) => result.claims.length > 0],
  // Whether such a run cites is what the line's count of claims shows. One that does not must warn.
  filtering: [
    { prompt: SEARCH, filtering: true },
    (result) => result.usage.webSearchRequests > 0 && result.claims.length + result.warnings.length > 0,
  ],
  cut: [{ ...SHORT, prompt: COUNT }, (result) => result.continuations > 0 && counted(result)],
  tool: [
    { prompt: USE_TOOL, serverTools: [], system: filler(200) },
    (result) => result.answer.includes('7391') && result.usage.cacheReadTokens > 0,
  ],
  output: [
    {
      prompt: 'What is 6 times 7?',
      outputSchema: { type: 'object', properties: { product: { type: 'number' } }, required: ['product'] },
    },
    (result) => result.output.product === 42,
  ],
  resumption: [
    { ...SHORT, prompt: COUNT, resumption: true },
    (result, bodies) =>
      counted(result) && result.warnings.length === 0 && bodies.some((body) => body.resumption?.token),
  ],
  compaction: [
    { prompt: `${filler(6000)}\n\n${USE_TOOL}`, serverTools: [], compaction: { triggerTokens: 50_000 } },
    (result, bodies) =>
      result.warnings.length === 0 && bodies.at(-1).messages[0].content[0].type === 'compaction',
  ],
  wrapUp: [
    { prompt: USE_TOOL, serverTools: [], wrapUp: true, limits: { ...LIMITS, maxContinuations: 0 } },
    (result) => result.segments === 2 && result.partial !== '' && result.warnings.length === 0,
    { status: 'aborted' },
  ],
  economy: [
    { prompt: USE_TOOL, serverTools: [], limits: { ...LIMITS, wallBudget: '2h' } },
    (result) => result.answer.includes('7391'),
    { economy: true },
  ],
};

const ofOneRun =
  ([job, holds, { status = 'completed', economy } = {}]) =>
  async ({ run }) => {
    bodies = [];
    const result = await run(job, { economy });
    return { results: [result], passed: result.status === status && holds(result, bodies) };
  };
const CHECKS = {
  ...Object.fromEntries(Object.entries(ONE_RUN).map(([name, check]) => [name, ofOneRun(check)])),
  ...evidence,
  checker,
  list,
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    yes: { type: 'boolean' },
    claims: { type: 'string' },
    model: { type: 'string' },
    list: { type: 'string' },
    find: { type: 'string' },
    budget: { type: 'string', default: '5' },
  },
});
const names =
  positionals.length > 0 ? positionals : Object.keys(CHECKS).filter((name) => name !== 'list' || values.list);
if (!values.yes || !process.env.ANTHROPIC_API_KEY || !names.every((name) => name in CHECKS)) {
  console.error(
    `These checks use ANTHROPIC_API_KEY, and each of their runs may spend $${LIMITS.maxCostUsd} (the deep one $0.5, and a list its --budget, or $5) plus one request. To run them:`,
  );
  console.error(
    `  npm run test:live -- --yes [--model M] [--claims FILE] [--list FILE --find TEXT [--budget USD]] [${Object.keys(CHECKS).join('|')}]...`,
  );
  process.exit(2);
}

let labelled, search;
try {
  labelled = values.claims && readLabelled(values.claims);
  if (names.includes('list')) {
    if (!values.list || !values.find) throw new Error('The check "list" needs --list FILE and --find TEXT.');
    const [, ...known] = await readFirstColumn(values.list);
    search = { description: values.find, known, model: values.model, budgetUsd: Number(values.budget) };
  }
} catch (error) {
  console.error(error.message);
  process.exit(2);
}

Runtime.install({ logger: new DefaultLogger('ERROR') });
let bodies = [];
const anthropic = new Anthropic({
  fetch: (url, init) => {
    if (typeof init.body === 'string') bodies.push(JSON.parse(init.body));
    return fetch(url, init);
  },
});
const getCode = {
  name: 'get_code',
  description: 'Returns the code.',
  input_schema: { type: 'object' },
  run: () => '7391',
};
const store = await mkdtemp(join(tmpdir(), 'longhaul-live-'));
const longhaul = await connect({
  store,
  worker: localWorker({ anthropic, tools: [getCode] }),
  onNotice: console.error,
});

const { model = 'claude-haiku-5-5' } = values;
const run = (job, options) => longhaul.run({ model, limits: LIMITS, ...job }, { again: true, ...options });
let failures = 0;
for (const name of names) {
  const { results, passed, note } = await CHECKS[name]({
    run,
    longhaul,
    model,
    limits: LIMITS,
    labelled,
    search,
  });
  const last = results.at(-1);
  const costUsd = results.reduce((sum, result) => sum + result.costUsd, 0).toFixed(4);
  const facts = [last.status, note ?? `${last.claims?.length ?? 0} cited claims`, `$${costUsd}`];
  console.log(`${passed ? 'ok    ' : 'FAILED'} ${name}: ${facts.join(', ')}`);
  if (passed) continue;
  console.log(
    `       ${[last.error, ...last.warnings].filter(Boolean).join(' ')} LONGHAUL_STORE=${store} longhaul show ${last.id}`,
  );
  failures += 1;
}
await longhaul.close();
if (failures === 0) await rm(store, { recursive: true });
process.exit(failures === 0 ? 0 : 1);
