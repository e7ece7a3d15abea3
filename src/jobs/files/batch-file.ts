/** Reads a batch file of any format, and applies its defaults and the command's options to each job. */
import { stat } from 'node:fs/promises';
import { extname } from 'node:path';
import { LonghaulError } from '../../core/errors.js';
import type { BatchJob, Job } from '../../core/job/job.js';
import { isMapping, type Mapping } from '../../core/mapping.js';
import { checkBatch } from '../batch.js';
import { looseName, variablesIn } from '../template.js';
import { listFolder } from './folder.js';
import { withAbsoluteAttachments } from './job-file.js';
import { readJsonLines, readPromptLines } from './lines.js';
import type { Entry, Listing, ReadRequest } from './listing.js';
import { keyOf, rowOf } from './sheet-row.js';
import { listTable, searchFor } from './table.js';
import { assertNoOtherSpreadsheet, readTableFile } from './table-file.js';
import { errorAt, MAX_TEXT_MEGABYTES, placeOf, readText } from './text-file.js';
import { MAX_YAML_MEGABYTES, parseYaml } from './yaml.js';

type Reader = (request: ReadRequest) => Promise<Listing>;

const FORMATS: { extensions: string[]; read: Reader }[] = [
  { extensions: ['.yaml', '.yml', '.json'], read: fromText(readYamlList, MAX_YAML_MEGABYTES) },
  { extensions: ['.jsonl', '.ndjson'], read: fromText(readJsonLines) },
  { extensions: ['.csv', '.tsv', '.xlsx'], read: fromTable },
  { extensions: ['.txt'], read: fromText(readPromptLines) },
];

/** Every job gets its own copy of the defaults, so a small file can make a huge batch. */
const MAX_EXPANDED_MEGABYTES = 400;

interface BatchFileOptions {
  /** Settings under the file's own defaults. */
  defaults?: Job;
  /** The prompt of every job, filled from its columns or `vars`. A job's own prompt is `{{prompt}}`. */
  template?: string;
  /** The column, or the entry of `vars`, whose value is each job's key. @default `id`, or else the position */
  key?: string;
  /** Columns that every job gets beside its own. With no prompt, a job is asked about the cells of its row. */
  columns?: Job['columns'];
  /** Files that every job attaches after its own. `{{name}}` in a path is filled from the job's row. */
  attach?: string[];
  /** Receives warnings: rows and files that are left out, columns that nothing uses, and columns read as settings. */
  warn?: (message: string) => void;
  /** Told which cells the model is asked about, where there is no prompt. @default `warn` */
  inform?: (message: string) => void;
}

/** Reads and checks a whole batch file, or makes a job of each file in a folder. Every job comes back with its key as `id`. */
export async function readBatchFile(path: string, options: BatchFileOptions = {}): Promise<BatchJob[]> {
  const { template, key, defaults: given = {}, attach = [], warn = () => undefined } = options;
  const request: ReadRequest = {
    path,
    template: template ?? given.prompt,
    attachments: [given.attachments, attach].flat().filter((name) => typeof name === 'string'),
    hasColumns: (options.columns ?? given.columns) !== undefined && given.messages === undefined,
    key,
    warn,
    inform: options.inform ?? warn,
  };
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const listing = await (isFolder ? listFolder(request, given) : readerOf(path)(request));
  if (listing.entries.length === 0) throw new LonghaulError(`${path} has no jobs.`);

  const shared = overlay({ ...given }, withAbsoluteAttachments(listing.defaults ?? {}, path));
  const defaults = template === undefined ? shared : overlay(shared, { prompt: template });
  let characters = 0;
  const jobs = listing.entries.map((entry) => {
    const { item, line } = entry;
    const own = typeof item === 'string' ? { prompt: item } : item;
    if (!isMapping(own)) return own;
    const job = withAdditions(withDefaults(withAbsoluteAttachments(own, path), defaults), options);
    if (template !== undefined && job.prompt !== template)
      throw errorAt(path, line, 'this job has its own prompt, but the template has no {{prompt}} for it');
    characters += JSON.stringify(job).length;
    if (characters > MAX_EXPANDED_MEGABYTES * 1e6)
      throw errorAt(
        path,
        line,
        `with their defaults, the jobs pass ${MAX_EXPANDED_MEGABYTES} MB. Split the batch`,
      );
    return { ...job, ...rowOf(entry), ...(key !== undefined && { id: keyOf(entry, key, path) }) };
  });

  const where = (index: number): string => placeOf(path, listing.entries[index]?.line ?? 1);
  return checkBatch(jobs, where).map(({ key: id, hasOwnKey, job, ...values }) => ({
    id,
    ...(!hasOwnKey && { idIsPosition: true }),
    ...job,
    ...values,
  }));
}

function fromText(
  read: (text: string, request: ReadRequest) => Listing,
  maxMegabytes = MAX_TEXT_MEGABYTES,
): Reader {
  return async (request) => read(await readText(request.path, maxMegabytes), request);
}

async function fromTable(request: ReadRequest): Promise<Listing> {
  return listTable(await readTableFile(request.path, searchFor(request)), request);
}

function readerOf(path: string): Reader {
  const extension = extname(path).toLowerCase();
  const format = FORMATS.find(({ extensions }) => extensions.includes(extension));
  if (format) return format.read;
  assertNoOtherSpreadsheet(path);
  const known = FORMATS.flatMap(({ extensions }) => extensions).join(', ');
  throw new LonghaulError(`Cannot tell the format of ${path}. Its name must end in one of ${known}.`);
}

function withDefaults(own: Mapping, defaults: Mapping): Mapping {
  const variables = typeof defaults.prompt === 'string' ? variablesIn(defaults.prompt).map(looseName) : [];
  const { prompt, ...rest } = own;
  const wrapsPrompt = variables.includes('prompt');
  if (variables.length === 0 || 'messages' in own || (prompt !== undefined && !wrapsPrompt))
    return overlay(defaults, own);
  // A job that takes the template always has vars, so that a missing value is an error.
  const vars = { ...(variables.includes('id') && { id: own.id }), ...(wrapsPrompt && { prompt }) };
  return overlay(overlay({ vars }, defaults), rest);
}

/** Adds the command's attachments and columns. A value of the wrong type is kept, so that `checkJob` reports it. */
function withAdditions(job: Mapping, { attach, columns }: BatchFileOptions): Mapping {
  const { attachments = [], columns: own = {} } = job;
  return {
    ...job,
    ...(attach && Array.isArray(attachments) && { attachments: [...(attachments as unknown[]), ...attach] }),
    ...(columns && isMapping(own) && { columns: { ...own, ...columns } }),
  };
}

function overlay(under: Mapping, over: Mapping): Mapping {
  const { prompt, messages, ...settings } = under;
  const merged = { ...('prompt' in over || 'messages' in over ? settings : under), ...over };
  for (const key of ['limits', 'request', 'vars']) {
    const [below, above] = [under[key], over[key]];
    if (isMapping(below) && isMapping(above)) merged[key] = { ...below, ...above };
  }
  return merged;
}

/** YAML or JSON: a list of jobs, or `defaults` and `jobs`. */
function readYamlList(text: string, { path }: ReadRequest): Listing {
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
