import type { Command } from 'commander';
import { storeFor } from '../../client/locate.js';
import { explainMissing } from '../../core/optional-packages.js';
import { realFolders } from '../../mcp/options.js';
import { EXIT } from '../exit-codes.js';
import { setupOf, type StartFlags } from '../flags.js';
import { runOptionsOf } from '../starting.js';
import { output, warn } from '../terminal.js';

export async function mcp(
  flags: StartFlags & { budget: number; folder?: string[] },
  command: Command,
): Promise<number> {
  const { serve } = await import('../../mcp/server.js').catch(explainMissing('The MCP server'));
  await serve({
    version: command.parent?.version() ?? '',
    settings: { store: storeFor(flags.demo), onNotice: warn, quiet: output.isQuiet },
    budgetUsd: flags.budget,
    tag: flags.tag,
    model: flags.model,
    folders: await realFolders(flags.folder ?? []),
    runOptions: await runOptionsOf(flags),
    setup: setupOf(flags),
  });
  return EXIT.ok;
}
