import { checkJobOf, readStandardInput } from '../../client/input.js';
import { LonghaulError } from '../../core/errors.js';
import { isMapping } from '../../core/mapping.js';
import { dollars } from '../../core/text.js';
import type { JobDryRun } from '../../index.js';
import { EXIT } from '../exit-codes.js';
import { given, limitsOf, outOf, type StartFlags } from '../flags.js';
import { sessionFor, withSession } from '../session.js';
import { checkOutFolder, readJob, runOptionsOf, withFlags } from '../starting.js';
import { print, printJson, say, warn } from '../terminal.js';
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
  if (prompt === '-') {
    if (process.stdin.isTTY) say('Type the prompt, and then Ctrl-D on a line of its own.');
    prompt = await readStandardInput();
  }
  const written = await readJob(flags.file);
  // Limits of the wrong type are kept, so that the check of the job reports them.
  const limits = isMapping(written.limits ?? {}) ? { ...written.limits, ...limitsOf(flags) } : written.limits;
  const job = withFlags({ ...written, ...given({ prompt }), limits }, flags);
  if (flags.file !== undefined) await checkJobOf(flags.file, job);
  const options = { ...(await runOptionsOf(flags)), webhook: flags.webhook, ...outOf(flags) };
  return withSession(sessionFor(flags), async (longhaul) => {
    if (flags.dryRun) {
      const facts = await longhaul.dryRun(job, options);
      for (const warning of facts.warnings) warn(`warning: ${warning}`);
      if (flags.json) printJson(facts);
      else print(describe(facts));
      return EXIT.ok;
    }
    await checkOutFolder(flags, job.attachments ?? [], { keys: flags.id ? [flags.id] : [] });
    return followRun(longhaul, await longhaul.start(job, options), flags);
  });
}

function describe({ model, prompt, tools, limits, carriesOn, buys }: JobDryRun): string {
  const action =
    carriesOn === null ? 'start a new run' : `${buys ? 'resume' : 'print the stored result of'} ${carriesOn}`;
  const toolNames = tools.map((tool) => ('name' in tool ? tool.name : tool.type)).join(', ') || 'none';
  return [
    `The job is valid. Nothing was spent. It would ${action}.`,
    `\n${prompt.replace(/^(?=.)/gm, '  ')}\n`,
    `Model: ${model}. Server tools: ${toolNames}.`,
    `Cost limit: ${dollars(limits.maxCostUsd)}, which its last request can pass.`,
  ].join('\n');
}
