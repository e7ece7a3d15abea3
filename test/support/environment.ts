import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, inject } from 'vitest';
import { awayFromMidnight } from './midnight.js';

// No test may find the developer's own keys, servers or runs.
for (const name of Object.keys(process.env)) {
  if (/^(ANTHROPIC|AWS|LONGHAUL|TEMPORAL|XDG)_/.test(name)) delete process.env[name];
}
process.env.HOME = mkdtempSync(join(inject('scratch'), 'user-'));
process.env.ANTHROPIC_LOG = 'off';
process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

beforeEach(async () => {
  await awayFromMidnight('UTC');
  await awayFromMidnight();
});
