import { runResearch } from 'longhaul/workflows';

// The children run on this worker, so it has to register their workflow.
export { research } from 'longhaul/workflows';

/** Researches each question side by side, then has the answers summarised. */
export async function briefing(questions: string[]): Promise<string> {
  const results = await Promise.all(
    questions.map((prompt) => runResearch({ prompt, limits: { maxCostUsd: 1 } })),
  );
  const findings = results.map((result) =>
    result.status === 'completed' ? result.answer : `(No answer: ${result.status}.)`,
  );

  const summary = await runResearch({
    prompt: `Summarise these findings.\n\n${findings.join('\n\n---\n\n')}`,
    serverTools: [],
  });
  return summary.status === 'completed' ? summary.answer : `The summary is ${summary.status}.`;
}
