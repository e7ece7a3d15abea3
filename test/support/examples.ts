import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { terminal } from './cli.js';
import { answer, call, pause } from './world.js';

export const exec = promisify(execFile);

/** Checks of the examples in a project that has them, and that has Longhaul either installed or as itself. */
export function exampleChecks(project, bin) {
  const jiti = (args, env) => exec(join(project, 'node_modules/.bin/jiti'), args, { cwd: project, env });
  return {
    async 'the script prints a typed output and the answer'() {
      const { env, play } = await terminal();
      const { prompt, requests } = play([
        pause(),
        call('multiply', { factors: [6, 7] }),
        answer('It is 42.'),
        answer('{"headline":"Solved"}'),
      ]);
      const { stdout, stderr } = await jiti(['examples/script.ts', prompt], env);
      expect(stdout).toBe('# Solved\n\nIt is 42.\n');
      expect(stderr).toContain('status=completed');
      expect(stderr).not.toContain('[INFO]');
      expect(requests()[2].body.messages.at(-1).content[0].content).toBe('42');
    },

    async 'the workflow fans out, survives a failed child, and summarises'() {
      const { env, play } = await terminal();
      const summary = play([answer('In short.')]);
      const questions = [play([pause(), answer(`Found: ${summary.prompt}`)]), play([{ error: 400 }])];
      expect(
        (await jiti(['examples/fan-out/main.ts', ...questions.map(({ prompt }) => prompt)], env)).stdout,
      ).toBe('In short.\n');
      expect(summary.requests()[0].prompt).toMatch(/Found: [^]*\(No answer: failed\.\)/);
    },

    async 'the tools module works on the command line'() {
      const { env, play, cwd } = await terminal();
      const { prompt } = play([call('multiply', { factors: [2, 3] }), answer('Six.')]);
      expect(
        (await exec(bin, ['run', prompt, '--tools', join(project, 'examples/tools.ts')], { cwd, env }))
          .stdout,
      ).toBe('Six.\n');
    },
  };
}
