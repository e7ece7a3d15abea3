// A prompt names its script and the script's sizes, so one simulator serves every measure.
import { randomUUID } from 'node:crypto';

/** Each has an id of its own, by which its traffic is told from the rest. */
export const promptFor = (script, sizes = {}) => JSON.stringify({ script, ...sizes, id: randomUUID() });

/** Distinct prompts that count as the traffic of the given one. */
export const jobsOf = (prompt, jobs) =>
  Array.from({ length: jobs }, (_, job) => JSON.stringify({ ...JSON.parse(prompt), job }));
