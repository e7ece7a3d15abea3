import { locateOrNight } from '../../client/locate.js';
import { asItWasStarted, type ResumeFlags } from '../resuming.js';
import { followRun } from '../views/run.js';

export async function ask(
  name: string,
  question: string,
  flags: ResumeFlags & { id?: string; again?: boolean; check?: boolean },
): Promise<number> {
  const found = await locateOrNight(name);
  const { id } = found;
  // A follow-up keeps the tools of the run that it asks about, but must not write into that run's folder.
  const execution = found.execution && { ...found.execution, clientOut: undefined };
  return asItWasStarted({ ...found, execution }, flags, async ({ longhaul, options }) => {
    const { limits, economy, out, clientOut, webhook, taskQueue } = options;
    const handle = await longhaul.ask(id, question, {
      limits,
      economy,
      out,
      clientOut,
      webhook,
      taskQueue,
      id: flags.id,
      again: flags.again,
      check: flags.check,
      label: found.demo ? 'demo' : undefined,
    });
    return followRun(longhaul, handle, flags);
  });
}
