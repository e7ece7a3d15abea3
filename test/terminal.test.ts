// What a command reads from the person or the program that started it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { BIN, terminal } from './support/cli.js';
import { age, answer } from './support/world.js';

const QUESTION = 'Go on? [y/N] ';

/** Runs the CLI on a real pseudo-terminal, through util-linux's `script`, and types `typed` if it asks. */
async function onTerminal({ env, cwd }, args, typed = 'n\n') {
  const command = [process.execPath, BIN, ...args].map((word) => `'${word}'`).join(' ');
  const child = spawn('script', ['--quiet', '--return', '--command', `exec ${command}`, '/dev/null'], {
    env,
    cwd,
  });
  onTestFinished(() => child.kill());
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (part) => {
    screen += part;
    if (screen.endsWith(QUESTION)) child.stdin.write(typed);
  });
  const [code] = await once(child, 'close');
  return { code, screen, wasAsked: screen.includes(QUESTION) };
}

it.runIf(process.platform === 'linux')('a person is asked before a large or repeated purchase', async () => {
  const user = await terminal({}, { script: () => answer() });
  const bought = () => user.api.requests.length;
  user.file('jobs.txt', 'Alder\nBirch\n');
  const batch = (more, typed) => onTerminal(user, ['batch', 'jobs.txt', ...more], typed);

  for (const [typed, code] of [
    ['\n', 2],
    ['\x04', 2],
    ['\x03', 130],
  ]) {
    const declined = await batch(['--max-cost', '26'], typed);
    expect(declined).toMatchObject({ code, screen: expect.stringContaining('2 jobs can spend $52.00') });
  }
  expect(bought()).toBe(0);
  expect(await batch(['--max-cost', '26'], 'Y\n')).toMatchObject({ code: 0, wasAsked: true });
  expect(await batch(['--max-cost', '26'])).toMatchObject({ code: 0, wasAsked: false });
  expect(bought()).toBe(2);

  age(user.store, 2);
  expect(await batch(['--max-age', '1h'])).toMatchObject({
    code: 2,
    screen: expect.stringContaining('again 2 answers'),
  });
  expect(await batch(['--again'])).toMatchObject({
    code: 2,
    screen: expect.stringContaining('again 2 answers'),
  });
  expect(bought()).toBe(2);
  expect(await batch(['--again', '--max-cost', '26', '--yes'])).toMatchObject({ code: 0, wasAsked: false });
  expect((await user.cli(['batch', 'jobs.txt', '--again', '--max-cost', '26'])).code).toBe(0);
  expect(bought()).toBe(6);

  user.file('jobs.txt', 'Cedar\nElm\n');
  expect(await batch(['--max-cost', '26', '--budget', '60'])).toMatchObject({ code: 0, wasAsked: false });
});

it('run - reads the prompt from standard input', async () => {
  const { env, cli, api } = await terminal({}, { script: () => answer() });
  async function piped(input) {
    const child = spawn(process.execPath, [BIN, 'run', '-', '--json'], { env });
    child.stdin.on('error', () => undefined).end(input);
    const [stdout, stderr, [code]] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      once(child, 'close'),
    ]);
    return { code, stdout, stderr };
  }
  const { id } = JSON.parse((await piped('\uFEFFWho runs Ålder?\r\nSince when?\r\n')).stdout);
  expect((await cli(['run', 'Who runs Ålder?\nSince when?', '--json'])).json().id).toBe(id);

  for (const [input, problem] of [
    [' \n', 'Standard input is empty'],
    [Buffer.from('Who?', 'utf16le'), 'not UTF-8'],
    [Buffer.alloc(30e6, 'a'), 'larger than'],
  ])
    expect(await piped(input)).toMatchObject({ code: 2, stderr: expect.stringContaining(problem) });
  expect(api.requests.map(({ prompt }) => prompt)).toEqual(['Who runs Ålder?\nSince when?']);
});
