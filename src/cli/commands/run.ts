import { LonghaulError } from '../../core/errors.js';
import { isMapping } from '../../jobs/batch.js';
import { checkJob } from '../../jobs/schema.js';
import { given, limitsOf, setupOf, type StartFlags } from '../flags.js';
import { withSession } from '../session.js';
import { readJob, runOptionsOf, withFlags } from '../starting.js';
import { followRun } from '../views/run.js';

const DEMO_PROMPT = 'What changed in EU battery rules this year?';

export async function run(prompt: string | undefined, flags: StartFlags): Promise<number> {
  if (prompt === undefined && flags.file === undefined) {
    if (!flags.demo) throw new LonghaulError('Give a prompt in quotes, or a job file with --file.');
    prompt = DEMO_PROMPT;
  }
  const written = await readJob(flags.file);
  // Limits of the wrong shape are left as they are, for the job's check to name.
  const limits = isMapping(written.limits ?? {}) ? { ...written.limits, ...limitsOf(flags) } : written.limits;
  const job = withFlags({ ...written, ...given({ prompt }), limits }, flags);
  if (flags.file !== undefined) checkJob(job, flags.file);
  const options = await runOptionsOf(flags);
  return withSession({ ...setupOf(flags), standing: flags.taskQueue !== undefined }, async (longhaul) =>
    followRun(longhaul, await longhaul.start(job, options), flags),
  );
}
