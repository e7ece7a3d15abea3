import { LonghaulError } from '../../core/errors.js';
import { isMapping } from '../batch.js';
import type { Entry, Listing, Reading } from './listing.js';
import { errorAt } from './text-file.js';
import { parseYaml } from './yaml.js';

/** YAML or JSON: a list of jobs, or `defaults` and `jobs`. */
export function readYamlList(text: string, { path }: Reading): Listing {
  const { value, lineOf } = parseYaml(text, path);
  const entriesOf = (items: unknown[], keys: string[]): Entry[] =>
    items.map((item, index) => ({ item, line: lineOf([...keys, index]) }));

  if (Array.isArray(value)) return { entries: entriesOf(value, []) };
  if (!isMapping(value) || !('jobs' in value)) {
    throw new LonghaulError(
      `${path} must be a list of jobs, or have one under "jobs:". For one job, use "longhaul run --file".`,
    );
  }
  const { defaults, jobs, ...others } = value;
  const [stray] = Object.keys(others);
  if (stray !== undefined)
    throw errorAt(path, lineOf([stray]), `unknown key "${stray}". Shared settings go under "defaults:"`);
  if (!Array.isArray(jobs))
    throw errorAt(path, lineOf(['jobs']), 'jobs must be a list, in which each job begins with "- "');
  const shared = defaults ?? {};
  if (!isMapping(shared) || 'id' in shared)
    throw errorAt(path, lineOf(['defaults']), 'defaults must be a mapping of job keys other than id');
  return { defaults: shared, entries: entriesOf(jobs, ['jobs']) };
}
