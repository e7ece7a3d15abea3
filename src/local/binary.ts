/** Finds the Temporal CLI, which is the embedded server, and installs it if there is none. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmod, copyFile, mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import { fetchWithProxy } from '../proxy.js';

const VERSION = '1.7.0';
const RELEASES = 'https://github.com/temporalio/cli/releases/download';
/** The SHA-256 of each archive of that release. No other download is unpacked. */
const CHECKSUMS: Record<string, string> = {
  linux_amd64: '8b5de72e622f4ae062d0d5d948ca398de6212d63b2f25766a1cb810a3dc2d0ed',
  linux_arm64: 'f78d8cf0353b4e04c9024f11e66eaba372f07efe9956de0f41cf03bd31c302f3',
  darwin_amd64: 'a289156e464bdbb667a125b5e94abeab98a74814771ea4828731970cab4e907c',
  darwin_arm64: '88a59ea7b1a51309a873e2a914360865123d5b36528d55f8d7c34c6d79007fda',
};
const EXECUTABLE = process.platform === 'win32' ? 'temporal.exe' : 'temporal';

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const TIMEOUT_MS = 15 * 60_000;
const run = promisify(execFile);

export interface BinaryOptions {
  home: string;
  /** The `temporal` binary. Without it, one is looked for and, failing that, installed. */
  cliPath?: string;
  /** Where an installed binary is kept. @default `bin` under the home */
  installDir?: string;
  /** Told of anything slow, such as an install. */
  onNotice?: (message: string) => void;
  /** @internal Lets tests stand in for Temporal's releases. */
  downloadOrigin?: string;
  /** @internal The checksums of the stand-in's archives. */
  checksums?: Record<string, string>;
}

/** The absolute path of a `temporal` binary: the given one, one on PATH, or one that we install and keep. */
export async function findTemporalCli(options: BinaryOptions): Promise<string> {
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

/** Installs the pinned Temporal CLI at `target`. It appears there whole or not at all, so installs may race. */
async function install(target: string, options: BinaryOptions): Promise<void> {
  const { downloadOrigin: origin = RELEASES, checksums = CHECKSUMS } = options;
  const clients = await Promise.all(CONDA_CLIENTS.map((name) => which(name, { nothrow: true })));
  const conda = clients.find((path) => path !== null);
  const source = conda ? 'conda-forge' : origin;
  options.onNotice?.(`Installing Temporal ${VERSION} from ${source}. This happens once.`);

  let scratch: string | undefined;
  try {
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    scratch = await mkdtemp(join(dirname(target), '.install-'));
    await (conda ? fetchFromConda(conda, scratch) : download(origin, scratch, checksums));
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
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, `temporalio-cli=${VERSION}`];
  await run(conda, args, { timeout: TIMEOUT_MS });
  // The binary needs nothing else from its environment.
  const path = [join(prefix, 'bin'), join(prefix, 'Library', 'bin')].join(delimiter);
  await copyFile(await which('temporal', { path }), join(folder, EXECUTABLE));
}

async function download(origin: string, folder: string, checksums: Record<string, string>): Promise<void> {
  const build = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
  const expected = checksums[build];
  if (expected === undefined) throw new Error(`Longhaul has no checksum to verify the build for ${build}`);

  const url = `${origin}/v${VERSION}/temporal_cli_${VERSION}_${build}.tar.gz`;
  const response = await fetchWithProxy(process.env)(url, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  const archive = Buffer.from(await response.arrayBuffer());
  const actual = createHash('sha256').update(archive).digest('hex');
  if (actual !== expected)
    throw new Error(`the download fails its checksum: its SHA-256 is ${actual}, and should be ${expected}`);

  await writeFile(join(folder, 'archive'), archive);
  await run('tar', ['-xf', 'archive', EXECUTABLE], { cwd: folder });
}

/** A failed command's output ends with its reason. */
function reasonOf(error: unknown): string {
  const message = messageOf(rootOf(error)).trim();
  return message.slice(message.lastIndexOf('\n') + 1).trim();
}
