/**
 * Finds the runs whose logs hold the pages behind an answer. A report's writer saw only quotes, so its own log has
 * none.
 */
import type { RunState } from '../../core/log/run-state.js';

/** Notes that quote none of `urls` are passed over, so that a question about a batch does not read all of it. */
export async function researchBehind(
  run: RunState,
  urls: Set<string>,
  load: (id: string) => Promise<RunState>,
): Promise<RunState[]> {
  // It has been pruned, so its pages are fetched again.
  if (!run.header) return [];
  const ids = runsItRestsOn(run, urls);
  if (!ids) return [run];
  const research: RunState[] = [];
  for (const id of new Set(ids)) research.push(...(await researchBehind(await load(id), urls, load)));
  return research;
}

/** Undefined for a run that did its own research. */
function runsItRestsOn(
  { job: { research }, lineage, sideRuns }: RunState,
  urls: Set<string>,
): string[] | undefined {
  switch (research.kind) {
    case 'reading':
      return research.parts
        .flat()
        .flatMap(({ runId, evidence }) => (evidence.some(({ url }) => urls.has(url ?? '')) ? runId : []));
    case 'deep':
    case 'list':
      return sideRuns.of({ task: 'branches' }).map(({ id }) => id);
    case 'conversation': {
      const parent = lineage[0]?.header?.parent;
      return parent?.task === 'write' ? [parent.id] : undefined;
    }
  }
}
