// How often the checker agrees with known verdicts, through the prompt and the judging that checks use.
import { readFileSync } from 'node:fs';
import pMap from 'p-map';
import { traitsOf } from '../../dist/jobs/models.js';
import { judge } from '../../dist/tasks/check/judge.js';
import { CHECK_SCHEMA, CHECK_SYSTEM, checkPrompt } from '../../dist/tasks/check/prompts.js';
import { jsonJob } from '../../dist/tasks/task.js';

const { cases } = JSON.parse(readFileSync(new URL('claims.json', import.meta.url), 'utf8'));
const LEAST_AGREEMENT = 0.8;
const AT_ONCE = 8;

/** `labelled` are the user's own claims. Without them it uses a small, model-labelled set. */
export function checker(context) {
  return context.labelled ? onLabelled(context) : onOwnCases(context);
}

async function onOwnCases(context) {
  const judged = await pMap(cases, ({ claim, passage }) => check(claim, passage, context), {
    concurrency: AT_ONCE,
  });
  const misses = cases.flatMap(({ kind, verdict: wanted }, index) => {
    const { verdict } = judged[index];
    return verdict === wanted ? [] : `${kind}: ${verdict ?? 'no verdict'}, not ${wanted}`;
  });
  const agreed = cases.length - misses.length;
  return {
    results: judged.map(({ result }) => result),
    passed: agreed >= cases.length * LEAST_AGREEMENT,
    note: [`agrees on ${agreed} of ${cases.length} model-labelled claims`, ...misses].join('; '),
  };
}

/** It is a measurement, so it fails only if claims got no verdict. */
async function onLabelled(context) {
  const judged = await pMap(
    context.labelled,
    async ({ claim, page, isSupported }) => ({ isSupported, ...(await check(claim, page, context)) }),
    { concurrency: AT_ONCE },
  );
  const approvedOf = (isSupported) => {
    const all = judged.filter((each) => each.isSupported === isSupported);
    const byModel = all.filter(({ said }) => said.some(({ verdict }) => verdict === 'supported'));
    const inTheEnd = all.filter(({ verdict }) => verdict === 'supported');
    return `${inTheEnd.length} of ${all.length} (the model alone: ${byModel.length})`;
  };
  const unanswered = judged.filter(({ verdict }) => verdict === undefined).length;
  return {
    results: judged.map(({ result }) => result),
    passed: unanswered === 0,
    note: `supported claims approved: ${approvedOf(true)}; other claims approved: ${approvedOf(false)}; no verdict: ${unanswered}`,
  };
}

async function check(claim, text, { run, model }) {
  const page = { url: 'https://example.com/page', title: 'A page', text };
  const prompt = checkPrompt([page], [{ text: claim, context: claim, evidence: [page] }]);
  // Only side runs have the key `effort`. A user's job gives it in `request`.
  const { effort, ...job } = jsonJob({ model, system: CHECK_SYSTEM, prompt, outputSchema: CHECK_SCHEMA });
  const result = await run(
    traitsOf(model).takesEffort ? { ...job, request: { output_config: { effort } } } : job,
  );
  const said = result.output?.verdicts ?? [];
  if (said.length === 0) return { result, said };
  const { verdict } = judge({ claim, said, pages: [page], unread: [], isWhole: () => true });
  return { result, said, verdict };
}
