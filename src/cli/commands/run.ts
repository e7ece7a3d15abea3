import { access, constants } from 'node:fs/promises';
import { LonghaulError } from '../../core/errors.js';
import { questionOf } from '../../core/job/question.js';
import { dollars } from '../../core/text.js';
import { obstacleTo } from '../../core/job/work-left.js';
import { isMapping } from '../../jobs/batch.js';
import { checkJob } from '../../jobs/schema.js';
import { assertSameJob } from '../../lifecycle/begin.js';
import { knownId } from '../../lifecycle/choose-id.js';
import { commandOfRun, prepareRun, type RunCommand, type RunOptions } from '../../lifecycle/runs.js';
import { load } from '../../queries/reader.js';
import { withWarnings } from '../../render/notes.js';
import { writingTo } from '../../render/user-folder.js';
import { EXIT } from '../exit-codes.js';
import { given, limitsOf, outOf, setupOf, type StartFlags } from '../flags.js';
import { withContext } from '../locate.js';
import { withSession } from '../session.js';
import { readJob, runOptionsOf, withFlags } from '../starting.js';
import { print, printJson, say } from '../terminal.js';
import { followRun } from '../views/run.js';

const DEMO_PROMPT = 'Who makes sodium-ion cells, and how far along are they?';

export async function run(
  prompt: string | undefined,
  flags: StartFlags & { out?: string; webhook?: string; dryRun?: boolean },
): Promise<number> {
  if (prompt === undefined && flags.file === undefined) {
    if (!flags.demo) throw new LonghaulError('Give a prompt in quotes, or a job file with --file.');
    prompt = DEMO_PROMPT;
  }
  const written = await readJob(flags.file);
  // Limits of the wrong shape are left as they are, for the job's check to name.
  const limits = isMapping(written.limits ?? {}) ? { ...written.limits, ...limitsOf(flags) } : written.limits;
  const job = withFlags({ ...written, ...given({ prompt }), limits }, flags);
  if (flags.file !== undefined) checkJob(job, flags.file);
  const { out, webhook, detach } = flags;
  const options = { ...(await runOptionsOf(flags)), webhook, ...outOf(flags) };
  if (flags.dryRun) return describeRun(await prepareRun(job, options), options, flags);
  if (out !== undefined && !detach) await writingTo(out, () => access(out, constants.W_OK));
  return withSession({ ...setupOf(flags), standing: flags.taskQueue !== undefined }, async (longhaul) =>
    followRun(longhaul, await longhaul.start(job, options), flags),
  );
}

async function describeRun(
  { header, terms }: RunCommand,
  options: RunOptions,
  flags: StartFlags,
): Promise<number> {
  const { job } = header;
  const known = await withContext(flags.demo, async (context) => {
    const id = await knownId(context, commandOfRun({ header, terms }, options), options);
    const log = id === undefined ? undefined : await load(context.store.run(id));
    if (log) assertSameJob(log, header);
    return log?.state.header && log.state;
  });
  const facts = {
    model: job.params.model,
    prompt: questionOf(job),
    tools: job.params.tools ?? [],
    limits: terms.limits,
    carriesOn: known?.id ?? null,
    buys: !known || !obstacleTo(known, terms, false),
    ...withWarnings({ notes: job.notes ?? [] }),
  };
  for (const warning of facts.warnings) say(`warning: ${warning}`);
  if (flags.json) printJson(facts);
  else {
    const action = known
      ? `${facts.buys ? 'resume' : 'print the stored result of'} ${known.id}`
      : 'start a new run';
    const tools = facts.tools.map((tool) => ('name' in tool ? tool.name : tool.type)).join(', ') || 'none';
    print(
      `The job is valid. Nothing was spent. It would ${action}.\n\n${facts.prompt.replace(/^(?=.)/gm, '  ')}\n`,
    );
    print(
      `Model: ${facts.model}. Server tools: ${tools}.\nCost limit: ${dollars(terms.limits.maxCostUsd)}, which its last request can pass.`,
    );
  }
  return EXIT.ok;
}
