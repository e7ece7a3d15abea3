import { execFileSync } from 'node:child_process';
import { inject } from 'vitest';

/** Creates a namespace with no search attributes. Returns a way to run `temporal operator` in it. */
export function createNamespace(namespace, address) {
  const operator = (...args) =>
    execFileSync(
      inject('temporalCli'),
      ['operator', ...args, '--namespace', namespace, '--address', address],
      {
        stdio: 'pipe',
      },
    );
  operator('namespace', 'create');
  return operator;
}
