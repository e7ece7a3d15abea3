// What `tsc` leaves undone. Bundling here saves every worker about two seconds and 90 MB at its start.
import { chmod, cp, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
await writeFile('dist/workflow-bundle.js', code);
await cp('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') });
await chmod('dist/cli/main.js', 0o755);
