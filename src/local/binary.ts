import { join, resolve } from 'node:path';
import which from 'which';
import { LonghaulError } from '../core/errors.js';
import { EXECUTABLE, install, type InstallOptions, VERSION } from './install.js';
import type { EmbeddedOptions } from './server.js';

/** The absolute path of a `temporal` binary: the given one, one on PATH, or one that we install and keep. */
export async function findTemporalCli(options: EmbeddedOptions & InstallOptions): Promise<string> {
  if (options.cliPath) {
    const given = await executable(options.cliPath);
    if (given) return given;
    throw new LonghaulError(
      `TEMPORAL_CLI_PATH is ${options.cliPath}, which is not an executable file. Point it at the temporal ` +
        'binary, or unset it.',
    );
  }
  const kept = resolve(options.installDir ?? join(options.home, 'bin'), `temporal-${VERSION}`, EXECUTABLE);
  const found = (await executable('temporal')) ?? (await executable(kept));
  if (found) return found;
  await install(kept, options);
  return kept;
}

async function executable(nameOrPath: string): Promise<string | undefined> {
  const path = await which(nameOrPath, { nothrow: true });
  return path ? resolve(path) : undefined;
}
