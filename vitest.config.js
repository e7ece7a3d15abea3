import { defineConfig } from 'vitest/config';

/** What each `--mode` runs: slow or file-writing jobs that use the harness, or the tests that need no server. */
const TASKS = {
  package: 'test/tasks/package.ts',
  golden: 'test/tasks/golden*.ts',
  unit: 'test/unit/**/*.test.ts',
};

export default defineConfig(({ mode }) => ({
  test: {
    include: [TASKS[mode] ?? 'test/**/*.test.ts'],
    ...(mode !== 'unit' && {
      globalSetup: 'test/support/global-setup.ts',
      setupFiles: 'test/support/environment.ts',
    }),
    // Most of a test's time is spent waiting for another process.
    maxWorkers: 3,
    // These only end a test that hangs. Beside two others on a slow machine, a test takes five times as long as alone.
    testTimeout: 420_000,
    hookTimeout: 420_000,
    expect: { requireAssertions: true, poll: { timeout: 240_000 } },
  },
}));
