/** A folder as a batch: one job for each file that the model can read. */
import { readdir } from 'node:fs/promises';
import { resolve } from 'node:path';
import { LonghaulError, messageOf } from '../../core/errors.js';
import type { Job } from '../../core/job/job.js';
import { excerpt, plural } from '../../core/text.js';
import { AttachmentReader } from '../attachments.js';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { looseName, variablesIn } from '../template.js';
import type { Entry, Listing, ReadRequest } from './listing.js';

/** Stored answers are found by their prompt, so these words must never change. */
const QUESTION = 'Answer from the attached file, {{file}}.';
/** What systems and editors leave in a folder. */
const SYSTEM_FILES = /^(\.|~\$|thumbs\.db$|desktop\.ini$)/i;
const MAX_LISTED = 10;

export async function listFolder(
  { path, template, hasColumns, warn }: ReadRequest,
  job: Job,
): Promise<Listing> {
  if (template === undefined && !hasColumns)
    throw new LonghaulError(
      `${path} is a folder. Say what to ask of each file in it, with --column or --template.`,
    );
  const unknown = variablesIn(template ?? '').find((name) => !['file', 'id'].includes(looseName(name)));
  if (unknown !== undefined)
    throw new LonghaulError(
      `${path} is a folder, so its template can have {{file}}, but not {{${unknown}}}.`,
    );

  const entries: Entry[] = [];
  const problems: string[] = [];
  for (const name of await namesIn(path)) {
    const file = resolve(path, name);
    try {
      await new AttachmentReader().pin({ attachments: [file] });
    } catch (error) {
      problems.push(`${excerpt(name, 100)} (${messageOf(error instanceof Error ? error.cause : error)})`);
      continue;
    }
    const attachments = [job.attachments ?? [], file].flat();
    entries.push({
      line: entries.length + 1,
      item: { id: name, attachments, vars: { file: name } },
      cells: [['file', name]],
    });
  }
  const listed =
    problems.slice(0, MAX_LISTED).join('; ') + (problems.length > MAX_LISTED ? '; and more' : '');
  if (entries.length === 0)
    throw new LonghaulError(`${path} holds no text, PDF or image file${listed && `: ${listed}`}.`);
  if (problems.length > 0)
    warn(`${path}: left out ${plural(problems.length, 'entry', 'entries')}: ${listed}.`);

  const asksForWeb = job.serverTools ?? job.domains ?? job.blockDomains ?? job.deep;
  return {
    entries,
    defaults: { prompt: template ?? QUESTION, ...(!asksForWeb && { serverTools: [] }) },
  };
}

async function namesIn(path: string): Promise<string[]> {
  const names = await readdir(path).catch((cause: unknown) => {
    throw new LonghaulError(`Cannot read ${path}: ${messageOf(cause)}.`, { cause });
  });
  if (names.length > MAX_BATCH_JOBS) throw tooManyJobs(path);
  return names
    .filter((name) => !SYSTEM_FILES.test(name))
    .sort(new Intl.Collator('en', { numeric: true }).compare);
}
