import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Connection } from '@temporalio/client';
import getPort from 'get-port';
import which from 'which';
import { afterAll, afterEach, beforeAll, describe, expect, inject, it, onTestFinished, vi } from 'vitest';
import { LonghaulError } from '../src/core/errors.js';
import { SEARCH_ATTRIBUTES } from '../src/core/search-attributes.js';
import { findTemporalCli } from '../src/local/binary.js';
import { identifyProcess, isAlive } from '../src/local/process.js';
import {
  type EmbeddedServer,
  ensureServer,
  findServer,
  reviveServer,
  stopServer,
} from '../src/local/server.js';
import { setUp } from '../src/local/setup.js';
import { readState, serverFolder, writeState } from '../src/local/state.js';
import { eventually, spawnCli } from './support/cli.js';

const cliPath = inject('temporalCli');
const onLinux = process.platform === 'linux';
const scratch = fs.mkdtempSync(join(tmpdir(), 'longhaul-embedded-'));
const newFolder = () => fs.mkdtempSync(join(scratch, 'folder with spaces '));
afterAll(() => fs.rmSync(scratch, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

function newHome() {
  const home = newFolder();
  onTestFinished(async () => void (await stopServer(home)));
  return home;
}

function script(path: string, body: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

function bystander() {
  const child = spawn('sleep', ['600']);
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

function worksIn(pid: string, folder: string) {
  try {
    return fs.readlinkSync(`/proc/${pid}/cwd`) === fs.realpathSync(folder);
  } catch {
    return false;
  }
}

async function kill(pid: number) {
  process.kill(pid, 'SIGKILL');
  await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
}

async function ask<T>({ address }: EmbeddedServer, question: (connection: Connection) => Promise<T>) {
  const connection = await Connection.connect({ address });
  return question(connection).finally(() => connection.close());
}

const namespaceOf = (server: EmbeddedServer) =>
  ask(server, ({ workflowService }) => workflowService.describeNamespace({ namespace: 'default' }));
/** Differs from one database to another. */
const databaseOf = async (server: EmbeddedServer) => (await namespaceOf(server)).namespaceInfo?.id;

async function editState(home: string, changes: object) {
  const folder = serverFolder(home);
  await writeState(folder, { ...(await readState(folder))!, ...changes });
}

describe('the embedded server', () => {
  const home = newFolder();
  let starts: EmbeddedServer[];
  let server: EmbeddedServer;

  beforeAll(async () => {
    vi.stubEnv('ANTHROPIC_API_KEY', 'dummy-key');
    vi.stubEnv('TEMPORAL_API_KEY', 'dummy-key');
    vi.stubEnv('TEMPORAL_ADDRESS', '127.0.0.1:1');
    starts = await Promise.all([1, 2, 3].map(() => ensureServer({ home, cliPath })));
    server = starts[0];
    return () => stopServer(home);
  });

  it('starts once for commands that ask at the same moment, and is then found without a binary', async () => {
    expect(starts).toEqual([server, server, server]);
    expect(await findServer(home)).toEqual(server);
    expect(await ensureServer({ home, cliPath: join(scratch, 'absent') })).toEqual(server);
  });

  it('has a UI, our search attributes and 30 days of retention', async () => {
    expect((await fetch(server.uiUrl)).status).toBe(200);
    const { customAttributes } = await ask(server, ({ operatorService }) =>
      operatorService.listSearchAttributes({ namespace: 'default' }),
    );
    expect(Object.keys(customAttributes)).toEqual(expect.arrayContaining(Object.keys(SEARCH_ATTRIBUTES)));
    const { config } = await namespaceOf(server);
    expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(30 * 86_400);
  });

  it('keeps a write-ahead log, and its files private', () => {
    const folder = serverFolder(home);
    const names = fs.readdirSync(folder);
    expect(names).toContain('temporal.db-wal');
    expect(['.', ...names].filter((name) => fs.statSync(join(folder, name)).mode & 0o077)).toEqual([]);
  });

  it.runIf(onLinux)('holds no secret of ours, and does not check for new versions', () => {
    const environment = fs.readFileSync(`/proc/${server.pid}/environ`, 'utf8');
    expect(environment).toContain('TEMPORAL_VERSION_CHECK_DISABLED=1');
    expect(environment).not.toMatch(/dummy-key|TEMPORAL_ADDRESS/);
  });

  it.runIf(onLinux)('listens on loopback alone', () => {
    const descriptors = `/proc/${server.pid}/fd`;
    const held = execFileSync('sh', ['-c', `ls -l ${descriptors} || true`], { encoding: 'utf8' });
    const hosts = ['/proc/net/tcp', '/proc/net/tcp6']
      .filter(fs.existsSync)
      .flatMap((table) => fs.readFileSync(table, 'utf8').split('\n'))
      .map((line) => line.trim().split(/\s+/))
      .filter((fields) => fields[3] === '0A' && held.includes(`socket:[${fields[9]}]`))
      .map((fields) => fields[1].split(':')[0]);
    expect(new Set(hosts)).toEqual(new Set(['0100007F']));
  });

  it('is not taken for its own by a home whose server has lost the race for its ports', async () => {
    const { ports } = (await readState(serverFolder(home)))!;
    const settingUp = setUp({ ports, signature: 'longhaul-home-other', exited: AbortSignal.timeout(1_000) });
    await expect(settingUp).rejects.toThrow(/aborted/);
  });

  it('is not waited for once its process has exited', async () => {
    const { ports } = (await readState(serverFolder(home)))!;
    const exited = AbortSignal.abort(new Error('it exited with 1'));
    await expect(setUp({ ports, signature: 'longhaul-home-other', exited })).rejects.toThrow('exited with 1');
  });

  it('is still ours after the machine has been renamed', async () => {
    await editState(home, { process: { ...identifyProcess(server.pid), host: 'an-earlier-name' } });
    expect(await findServer(home)).toEqual(server);
  });
});

describe('starting and stopping', () => {
  it('gives each of several homes that start together a server of its own', async () => {
    const servers = await Promise.all([1, 2, 3].map(() => ensureServer({ home: newHome(), cliPath })));
    expect(new Set(await Promise.all(servers.map(databaseOf))).size).toBe(3);
    expect(new Set(servers.map(({ uiUrl }) => uiUrl)).size).toBe(3);
  });

  it('comes back on its last ports with its data, or on others if those are taken', async () => {
    const home = newHome();
    // Unusual ports, which no other home on this machine would go for.
    const ports = { grpc: await getPort({ host: '127.0.0.1' }), ui: await getPort({ host: '127.0.0.1' }) };
    fs.mkdirSync(serverFolder(home));
    await editState(home, {
      ports,
      ready: true,
      process: { ...identifyProcess(bystander().pid), startedAt: 'before a reboot' },
    });

    const first = await ensureServer({ home, cliPath });
    const database = await databaseOf(first);
    expect(first.address).toBe(`127.0.0.1:${ports.grpc}`);
    await kill(first.pid);
    expect(await findServer(home)).toBeUndefined();

    const second = await ensureServer({ home, cliPath });
    expect(second).toMatchObject({ address: first.address, uiUrl: first.uiUrl });
    expect(await stopServer(home)).toBe(true);
    expect(isAlive(identifyProcess(second.pid))).toBe(false);
    expect(await stopServer(home)).toBe(false);

    const squatter = createServer().listen(ports.grpc, '127.0.0.1');
    onTestFinished(() => void squatter.close());
    await once(squatter, 'listening');
    const third = await ensureServer({ home, cliPath });
    expect(third.address).not.toBe(first.address);
    expect(await databaseOf(third)).toBe(database);
  });

  it.runIf(onLinux)('has let go of its port by the time that it counts as dead', async () => {
    const { address, pid } = await ensureServer({ home: newHome(), cliPath });
    const id = identifyProcess(pid);
    process.kill(pid, 'SIGKILL');
    // With no pause, since the port would be free a few milliseconds later anyway.
    while (isAlive(id));
    const listening = fs.readFileSync('/proc/net/tcp', 'utf8');
    const port = Number(address.split(':')[1]).toString(16).toUpperCase().padStart(4, '0');
    expect(listening).not.toContain(`0100007F:${port} 00000000:0000 0A`);
  });

  it('is not revived after a stop, even one that found it dead', async () => {
    const home = newHome();
    await kill((await ensureServer({ home, cliPath })).pid);
    expect(await stopServer(home)).toBe(false);
    await reviveServer({ home, cliPath });
    expect(await findServer(home)).toBeUndefined();
  });

  it('does not try again when its start is ended by a signal, which may be from a rival', async () => {
    const home = newHome();
    const killed = script(join(home, 'killed'), 'echo try >> tries; kill -9 $$');
    await expect(ensureServer({ home, cliPath: killed })).rejects.toThrow('it got SIGKILL');
    expect(fs.readFileSync(join(serverFolder(home), 'tries'), 'utf8')).toBe('try\n');
  });

  it('adds the search attribute that a database of 0.1.0 lacks', async () => {
    const home = newHome();
    const folder = serverFolder(home);
    fs.mkdirSync(folder);
    const port = await getPort({ host: '127.0.0.1' });
    const known = ['LonghaulStatus=Keyword', 'LonghaulStopReason=Keyword', 'LonghaulCostUsd=Double'];
    const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, '--db-filename=temporal.db'];
    const old = spawn(
      cliPath,
      ['server', 'start-dev', ...flags, ...known.map((each) => `--search-attribute=${each}`)],
      { cwd: folder, env: { HOME: home, TEMPORAL_VERSION_CHECK_DISABLED: '1' }, stdio: 'ignore' },
    );
    onTestFinished(() => void old.kill('SIGKILL'));
    const count = (server, query) =>
      ask(server, ({ workflowService }) =>
        workflowService.countWorkflowExecutions({ namespace: 'default', query }),
      );
    const before = { address: `127.0.0.1:${port}` };
    await eventually(() => count(before, 'LonghaulCostUsd > 0'));
    await expect(count(before, 'LonghaulTag = "legal"')).rejects.toThrow('LonghaulTag');
    const database = await databaseOf(before);
    await kill(old.pid);

    const after = await ensureServer({ home, cliPath });
    expect(await databaseOf(after)).toBe(database);
    await expect(count(after, 'LonghaulTag = "legal"')).resolves.toBeDefined();
  });

  it('leaves alone a process that merely has the pid of its server', async () => {
    const home = newHome();
    const stranger = identifyProcess(bystander().pid);
    fs.mkdirSync(serverFolder(home));
    const process = { ...stranger, startedAt: 'before a reboot' };
    await editState(home, { process, ports: { grpc: 1, ui: 2 }, ready: true });
    expect(await findServer(home)).toBeUndefined();
    expect(await stopServer(home)).toBe(false);
    expect(isAlive(stranger)).toBe(true);
  });

  it('clears away what a command left that was killed during the first start', async () => {
    const home = newHome();
    const folder = serverFolder(home);
    const halfStarted = identifyProcess(bystander().pid);
    fs.mkdirSync(join(folder, 'lock'), { recursive: true });
    fs.utimesSync(join(folder, 'lock'), 0, 0);
    fs.writeFileSync(join(folder, 'database-is-new'), '');
    fs.writeFileSync(join(folder, 'temporal.db'), 'half a database');
    await editState(home, { process: halfStarted, ports: { grpc: 7233, ui: 8233 }, ready: false });

    expect(await findServer(home)).toBeUndefined();
    expect(await databaseOf(await ensureServer({ home, cliPath }))).toBeTruthy();
    expect(isAlive(halfStarted)).toBe(false);
  });

  it.runIf(onLinux)('starts no server if its command is killed before it has recorded it', async () => {
    const home = newHome();
    const folder = serverFolder(home);
    fs.mkdirSync(folder);
    // Writing the record then waits for good.
    execFileSync('mkfifo', [join(folder, 'server.json.draft')]);
    const env = { PATH: process.env.PATH, LONGHAUL_HOME: home };
    const command = spawnCli(['up'], {
      env: { ...env, TEMPORAL_CLI_PATH: script(join(home, 'cli'), 'exec sleep 60') },
    });
    const child = await eventually(() => {
      // The command's child is the only process that works in this folder.
      const pid = fs.readdirSync('/proc').find((each) => /^\d+$/.test(each) && worksIn(each, folder));
      return identifyProcess(Number(pid ?? expect.fail('Nothing is spawned yet.')));
    });
    await command.kill();
    await vi.waitFor(() => expect(isAlive(child)).toBe(false), { timeout: 30_000 });
  });

  it('gives way to a server that another command has recorded meanwhile', async () => {
    const home = newHome();
    const rival = { process: identifyProcess(bystander().pid), ports: { grpc: 1, ui: 2 }, ready: true };
    const overtaken = script(
      join(home, 'overtaken'),
      `echo $$ > pid; echo '${JSON.stringify(rival)}' > server.json; exec "${cliPath}" "$@"`,
    );
    await expect(ensureServer({ home, cliPath: overtaken })).rejects.toThrow('taken over');
    const own = identifyProcess(Number(fs.readFileSync(join(serverFolder(home), 'pid'), 'utf8')));
    expect([own.startedAt, await readState(serverFolder(home))]).toEqual(['', rival]);
  });

  it('quotes the complaint of a server that does not start', async () => {
    const home = newHome();
    const broken = script(join(home, 'broken'), 'echo "Error: unknown flag" >&2; exit 1');
    const starting = ensureServer({ home, cliPath: broken });
    await expect(starting).rejects.toBeInstanceOf(LonghaulError);
    await expect(starting).rejects.toThrow(/unknown flag.*TEMPORAL_ADDRESS/);
    expect(await findServer(home)).toBeUndefined();
  });

  it('leaves no process behind when a start fails halfway', async () => {
    const home = newHome();
    // Once the server is up, its state can no longer be written.
    const saboteur = script(
      join(home, 'saboteur'),
      `until [ -f server.json ]; do sleep 0.05; done; mkdir server.json.draft; exec "${cliPath}" "$@"`,
    );
    await expect(ensureServer({ home, cliPath: saboteur })).rejects.toThrow(/did not start/);
    fs.rmdirSync(join(serverFolder(home), 'server.json.draft'));
    expect(isAlive((await readState(serverFolder(home)))!.process)).toBe(false);
  });

  it('says what to do about a home that cannot be used', async () => {
    const home = script(join(newFolder(), 'a-file'), '');
    await expect(ensureServer({ home, cliPath })).rejects.toThrow(/LONGHAUL_HOME/);
  });
});

describe('the temporal binary', () => {
  /** A PATH with no temporal and no conda client, and a stand-in for Temporal's download site. */
  async function bareMachine(status = 200) {
    const [bin, home, packed] = [newFolder(), newFolder(), newFolder()];
    script(join(packed, 'temporal'), `echo downloaded; : > "${home}/ran"`);
    const archive = execFileSync('tar', ['-czf', '-', 'temporal'], { cwd: packed });
    for (const tool of ['tar', 'gzip', 'mkdir', 'cp']) fs.symlinkSync(which.sync(tool), join(bin, tool));
    vi.stubEnv('PATH', bin);

    const requests: string[] = [];
    const site = createServer((request, response) => {
      requests.push(request.url!);
      response.writeHead(status).end(archive);
    }).listen(0, '127.0.0.1');
    onTestFinished(() => site.close().closeAllConnections());
    await once(site, 'listening');
    const downloadOrigin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;
    const build = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
    const checksums = { [build]: createHash('sha256').update(archive).digest('hex') };
    return { bin, requests, build, options: { home, downloadOrigin, checksums, onNotice: vi.fn() } };
  }
  const outputOf = (binary: string) => execFileSync(binary, { encoding: 'utf8' }).trim();

  it('is the given one, or else the one on PATH, and a wrong one is an error', async () => {
    const { bin, options } = await bareMachine();
    const onPath = script(join(bin, 'temporal'), '');
    expect(await findTemporalCli(options)).toBe(onPath);
    expect(await findTemporalCli({ ...options, cliPath })).toBe(cliPath);
    await expect(findTemporalCli({ ...options, cliPath: bin })).rejects.toThrow(/TEMPORAL_CLI_PATH/);
  });

  it('is downloaded once, in a pinned version', async () => {
    const { requests, build, options } = await bareMachine();
    const binary = await findTemporalCli(options);
    expect(outputOf(binary)).toBe('downloaded');
    expect(await findTemporalCli(options)).toBe(binary);
    expect(requests).toEqual([`/v1.7.0/temporal_cli_1.7.0_${build}.tar.gz`]);
    expect(options.onNotice.mock.calls.flat()).toEqual([expect.stringContaining('Installing Temporal')]);
    expect(fs.readdirSync(dirname(binary))).toEqual(['temporal']);
  });

  it.for([
    ['is not the released archive', undefined, /fails its checksum: its SHA-256 is [0-9a-f]{64}/, 1],
    ['has no known checksum', {}, /no checksum to verify/, 0],
  ])('is neither run nor kept if it %s', async ([, checksums, message, downloads]) => {
    const { requests, options } = await bareMachine();
    await expect(findTemporalCli({ ...options, checksums })).rejects.toThrow(message);
    expect(requests).toHaveLength(downloads);
    const kept = fs.readdirSync(options.home, { recursive: true, withFileTypes: true });
    expect(kept.filter((entry) => entry.isFile())).toEqual([]);
  });

  it('comes from conda-forge alone where there is a conda client', async () => {
    const { bin, requests, options } = await bareMachine();
    const packaged = script(join(bin, 'packaged'), 'echo packaged');
    script(
      join(bin, 'mamba'),
      `echo "$@" > "${bin}/args"; mkdir -p "$5/bin"; cp "${packaged}" "$5/bin/temporal"`,
    );
    expect(outputOf(await findTemporalCli(options))).toBe('packaged');
    expect(fs.readFileSync(join(bin, 'args'), 'utf8')).toContain('--override-channels --channel conda-forge');
    expect(requests).toEqual([]);
  });

  it('says what to do when it cannot be installed, and keeps nothing', async () => {
    const { options } = await bareMachine(503);
    await expect(findTemporalCli(options)).rejects.toThrow(/HTTP 503.*TEMPORAL_CLI_PATH/);
    const kept = fs.readdirSync(options.home, { recursive: true, withFileTypes: true });
    expect(kept.filter((entry) => entry.isFile())).toEqual([]);
  });
});

describe('a process', () => {
  it('is alive while it is suspended, and dead once it is killed', async () => {
    const child = bystander();
    const id = identifyProcess(child.pid);
    child.kill('SIGSTOP');
    expect(isAlive(id)).toBe(true);
    await kill(id.pid);
    expect(isAlive(id)).toBe(false);
  });

  it.runIf(onLinux)('is dead as a zombie', async () => {
    // `sleep` never collects the child that it inherits from the shell.
    const parent = spawn('sh', ['-c', 'sleep 600 & echo $!; exec sleep 600']);
    onTestFinished(() => void parent.kill('SIGKILL'));
    const id = identifyProcess(Number(await once(parent.stdout, 'data')));
    expect(isAlive(id)).toBe(true);
    await eventually(() => expect(fs.readFileSync(`/proc/${parent.pid}/comm`, 'utf8')).toBe('sleep\n'));
    process.kill(id.pid, 'SIGKILL');
    await eventually(() => expect(isAlive(id)).toBe(false));
    expect(process.kill(id.pid, 0)).toBe(true);
  });

  it('is unknown on another host', () => {
    expect(isAlive(identifyProcess())).toBe(true);
    expect(isAlive({ ...identifyProcess(), host: 'elsewhere' })).toBeUndefined();
  });
});
