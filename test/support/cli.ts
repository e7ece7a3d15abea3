import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { createWorld, tempFolder } from './world.js';

export const BIN = resolve('dist/cli/main.js');

export const eventually = (check) => vi.waitFor(check, { timeout: 240_000, interval: 50 });

/** The built CLI as a real process, which is killed when the test ends. */
export function spawnCli(args, { env, cwd, onFinished = onTestFinished }) {
  const child = spawn(process.execPath, [BIN, ...args], { env, cwd, stdio: ['ignore', 'pipe', 'pipe'] });
  const running = { child, stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (running.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (running.stderr += text));
  const done = once(child, 'close').then(([code]) => ({
    code,
    stdout: running.stdout,
    stderr: running.stderr,
    json: () => JSON.parse(running.stdout),
  }));
  const kill = (signal = 'SIGKILL') => (child.kill(signal), done);
  onFinished(() => kill());
  const says = (text) =>
    eventually(() => {
      if (!running.stderr.includes(text)) throw new Error(`"${text}" is not in:\n${running.stderr}`);
    });
  return Object.assign(running, { done, kill, says });
}

/** A user's terminal, for one test. A concurrent test must pass the `onTestFinished` of its own context. */
export async function terminal(extraEnv = {}, simulatorOptions = {}, onFinished = onTestFinished) {
  const world = await createWorld(simulatorOptions);
  onFinished(() => world.api.close());
  const cwd = tempFolder();
  const start = (args, env = {}) =>
    spawnCli(args, { env: { ...world.env, ...extraEnv, ...env }, cwd, onFinished });
  return {
    ...world,
    cwd,
    start,
    cli: (args, env) => start(args, env).done,
    async worker(args, env) {
      const worker = start(['worker', ...args], env);
      await worker.says('Worker ready');
      return worker;
    },
    file(name, content) {
      writeFileSync(join(cwd, name), typeof content === 'string' ? content : JSON.stringify(content));
      return join(cwd, name);
    },
  };
}
