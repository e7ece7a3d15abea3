import { defineConfig } from 'vitest/config';

const UNIT = 'test/unit/**/*.test.ts';

/** What `npm test` runs: the pure rules, and the main job on a real Temporal server. */
const QUICK = [
  UNIT,
  'test/{stop-reasons,limits,batches,tables,checks,deep,demo,golden,golden-in-flight,golden-table,simulator}.test.ts',
];

/** What each `--mode` runs. Without one, it is every test. */
const MODES = {
  quick: { include: QUICK },
  slow: { exclude: QUICK },
  unit: { include: [UNIT], globalSetup: [], setupFiles: [] },
  package: { include: ['test/tasks/package.ts'] },
  golden: { include: ['test/tasks/golden*.ts'] },
};

export default defineConfig(({ mode }) => ({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/environment.ts',
    // Most of a test's time is spent waiting for another process.
    maxWorkers: 3,
    // These only end a test that hangs. Beside two others on a slow machine, a test takes five times as long as alone.
    testTimeout: 420_000,
    hookTimeout: 420_000,
    expect: { requireAssertions: true, poll: { timeout: 240_000 } },
    ...MODES[mode],
  },
}));
