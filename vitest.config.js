import { defineConfig } from 'vitest/config';

/** Slow or file-writing jobs that use the test harness, each run by `--mode`. */
const TASKS = { package: 'test/tasks/package.ts', golden: 'test/tasks/golden.ts' };

export default defineConfig(({ mode }) => ({
  test: {
    include: [TASKS[mode] ?? 'test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/environment.ts',
    // Most of a test's time is spent waiting for another process.
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { requireAssertions: true },
  },
}));
