import { dirname, resolve } from 'node:path';
import { LonghaulError } from '../../core/errors.js';
import type { Job } from '../../core/job/job.js';
import { isMapping } from '../../core/mapping.js';
import { isBlank } from '../../core/text.js';
import { readText } from './text-file.js';
import { MAX_YAML_MEGABYTES, parseYaml } from './yaml.js';

/** A YAML or JSON job as written. It is not checked yet, because flags may still complete it. */
export async function readJobFile(path: string): Promise<Job> {
  const { value } = parseYaml(await readText(path, MAX_YAML_MEGABYTES), path);
  if (Array.isArray(value) || (isMapping(value) && 'jobs' in value))
    throw new LonghaulError(`${path} holds a list of jobs. Run it with "longhaul batch".`);
  if (!isMapping(value))
    throw new LonghaulError(`${path} must be YAML or JSON with a job's keys, such as "prompt: …".`);
  return withAbsoluteAttachments(value, path);
}

/** Attachments are relative to the file that names them. What is not a path is left for `checkJob`. */
export function withAbsoluteAttachments(job: Record<string, unknown>, path: string): Record<string, unknown> {
  if (!Array.isArray(job.attachments)) return job;
  const attachments = job.attachments.map((name: unknown) =>
    typeof name === 'string' && !isBlank(name) ? resolve(dirname(path), name) : name,
  );
  return { ...job, attachments };
}
