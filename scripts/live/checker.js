// How often the checker agrees with a small, model-labelled set, through the prompt and the judging that checks use.
import { readFileSync } from 'node:fs';
import { judge } from '../../dist/tasks/check/judge.js';
import { CHECK_SCHEMA, CHECK_SYSTEM, checkPrompt } from '../../dist/tasks/check/prompts.js';
import { jsonJob } from '../../dist/tasks/task.js';

const { cases } = JSON.parse(readFileSync(new URL('claims.json', import.meta.url), 'utf8'));
const LEAST_AGREEMENT = 0.8;

export async function checker({ run, model }) {
  const judged = await Promise.all(
    cases.map(async ({ kind, claim, passage, verdict: wanted }) => {
      const page = { url: 'https://example.com/page', title: 'A page', text: passage };
      const prompt = checkPrompt([page], [{ text: claim, context: claim, evidence: [page] }]);
      const result = await run(jsonJob({ model, system: CHECK_SYSTEM, prompt, outputSchema: CHECK_SCHEMA }));
      const said = result.output?.verdicts ?? [];
      const { verdict } =
        said.length > 0 ? judge({ said, pages: [page], unread: [], isWhole: () => true }) : {};
      return { result, miss: verdict === wanted ? [] : `${kind}: ${verdict ?? 'no verdict'}, not ${wanted}` };
    }),
  );
  const misses = judged.flatMap(({ miss }) => miss);
  const agreed = cases.length - misses.length;
  return {
    results: judged.map(({ result }) => result),
    passed: agreed >= cases.length * LEAST_AGREEMENT,
    note: [`agrees on ${agreed} of ${cases.length} model-labelled claims`, ...misses].join('; '),
  };
}
