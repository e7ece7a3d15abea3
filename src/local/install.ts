import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmod, copyFile, mkdir, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import { fetchWithProxy } from '../proxy.js';

export const VERSION = '1.7.0';
export const EXECUTABLE = process.platform === 'win32' ? 'temporal.exe' : 'temporal';

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const TIMEOUT_MS = 15 * 60_000;
const run = promisify(execFile);

export interface InstallOptions {
  onNotice?: (message: string) => void;
  /** @internal Lets tests stand in for Temporal's download site. */
  downloadOrigin?: string;
}

/** Installs the pinned Temporal CLI at `target`. It appears there whole or not at all, so installs may race. */
export async function install(target: string, options: InstallOptions): Promise<void> {
  const origin = options.downloadOrigin ?? 'https://temporal.download';
  const clients = await Promise.all(CONDA_CLIENTS.map((name) => which(name, { nothrow: true })));
  const conda = clients.find((path) => path !== null);
  const source = conda ? 'conda-forge' : origin;
  options.onNotice?.(`Installing Temporal ${VERSION} from ${source}. This happens once.`);

  let scratch: string | undefined;
  try {
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    scratch = await mkdtemp(join(dirname(target), '.install-'));
    await (conda ? fetchFromConda(conda, scratch) : download(origin, scratch, options));
    const binary = join(scratch, EXECUTABLE);
    await chmod(binary, 0o755);
    await run(binary, ['--version'], { timeout: TIMEOUT_MS });
    await rename(binary, target);
  } catch (cause) {
    throw new LonghaulError(
      `Cannot install Temporal from ${source} (${reasonOf(cause)}). Install the Temporal CLI yourself ` +
        '(https://docs.temporal.io/cli) and put it on PATH or in TEMPORAL_CLI_PATH, or set TEMPORAL_ADDRESS ' +
        'to use a running server.',
      { cause },
    );
  } finally {
    if (scratch) await rm(scratch, { recursive: true, force: true });
  }
}

async function fetchFromConda(conda: string, folder: string): Promise<void> {
  const prefix = join(folder, 'env');
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  await run(
    conda,
    ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `temporalio-cli=${VERSION}`],
    {
      timeout: TIMEOUT_MS,
    },
  );
  // The binary needs nothing else from its environment.
  const path = [join(prefix, 'bin'), join(prefix, 'Library', 'bin')].join(delimiter);
  await copyFile(await which('temporal', { path }), join(folder, EXECUTABLE));
}

async function download(origin: string, folder: string, { onNotice }: InstallOptions): Promise<void> {
  const platform = process.platform === 'win32' ? 'windows' : process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const response = await fetchWithProxy(process.env)(
    `${origin}/cli/archive/v${VERSION}?platform=${platform}&arch=${arch}`,
    {
      signal: AbortSignal.timeout(TIMEOUT_MS),
    },
  );
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
  await writeFile(join(folder, 'archive'), response.body);
  const sha256 = createHash('sha256')
    .update(await readFile(join(folder, 'archive')))
    .digest('hex');
  onNotice?.(
    `The download was not checked against a checksum. Its SHA-256 is ${sha256}, and Temporal lists its own at ` +
      `https://github.com/temporalio/cli/releases/download/v${VERSION}/checksums.txt`,
  );
  // Windows gets a zip file, which its own tar reads too.
  await run('tar', ['-xf', 'archive', EXECUTABLE], { cwd: folder });
}

/** A failed command's output ends with its reason. */
function reasonOf(error: unknown): string {
  const message = messageOf(rootOf(error)).trim();
  return message.slice(message.lastIndexOf('\n') + 1).trim();
}
