// What `tsc` leaves undone. Bundling here saves every worker about two seconds and 90 MB at its start.
import { cp, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const workflowsPath = resolve('dist/workflows/index.js');
const callStack = resolve('scripts/call-stack.js');
// No workflow module has state of its own, so all workflows of a worker can share one copy.
const preloadModules = [callStack, workflowsPath];
const { code } = await bundleWorkflowCode({
  workflowsPath,
  preloadModules,
  workflowInterceptorModules: [callStack],
  logger: new DefaultLogger('WARN'),
});
// The bundle records no stacks (call-stack.js), so a worker would decode its source map for nothing. Temporal requires one.
const emptyMap = btoa(JSON.stringify({ version: 3, sources: [], names: [], mappings: '' }));
const mapStart = code.lastIndexOf('base64,') + 'base64,'.length;
await writeFile('dist/workflow-bundle.js', code.slice(0, mapStart) + emptyMap);
await cp('src', 'dist', { recursive: true, filter: (path) => !path.endsWith('.ts') });
