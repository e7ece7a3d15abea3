/** Adds the words to what the read model knows of a run. */
import type { RunDetails, RunResult } from '../core/job/result.js';
import type { DetailsData } from '../queries/run-details.js';
import type { ResultData } from '../queries/run-result.js';
import { toMarkdown } from './markdown/answer.js';
import { adviceOf, commandOf } from './next-step.js';
import { withWarnings } from './notes.js';

const REFUSED = 'The model declined this request. It was not retried. Its input is kept for review';

export function wordedResult({ passages, ...data }: ResultData): RunResult {
  if (data.status === 'refused')
    return withWarnings({ ...data, message: `${REFUSED}: longhaul show ${data.id}` });
  const markdown = toMarkdown(passages, data.sources);
  if (data.status === 'completed') return withWarnings({ ...data, markdown });
  return withWarnings({ ...data, partialMarkdown: markdown });
}

export function wordedDetails({ result, nextStep, ...details }: DetailsData): RunDetails {
  return {
    ...details,
    result: result && wordedResult(result),
    nextCommand: commandOf(nextStep),
    advice: adviceOf(nextStep),
  };
}
