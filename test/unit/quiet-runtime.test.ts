import { Runtime } from '@temporalio/worker';
import { expect, it } from 'vitest';
import { installQuietRuntime } from '../../src/activities/quiet-runtime.js';
import { RUN_ENDED } from '../../src/core/job/summary.js';

it("gives the line of an ending at once, so that it cannot follow a command's last words", () => {
  const lines = [];
  installQuietRuntime((line) => lines.push(line), { shutdownSignals: [] });
  const { logger } = Runtime.instance();
  logger.warn('Activity failed', { attempt: 2 });
  logger.info(RUN_ENDED, { id: 'a', status: 'completed', attempt: 1 });
  expect(lines).toEqual(['id=a status=completed']);
});
