/** Re-export `research` from your own workflows file, and call `runResearch` in your workflows. */
export { batch } from './batch.js';
export { type ResearchOptions, runResearch } from './child-run.js';
export { research } from './research.js';
