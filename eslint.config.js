import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';
import noImportCircles from './scripts/no-import-circles.js';

/** What each folder of `src` may import from the others. Imports go downward only. */
const layers = {
  core: [],
  testing: [],
  workflows: ['core'],
  jobs: ['core'],
  store: ['core', 'jobs', 'evidence'],
  local: ['core'],
  evidence: ['core'],
  claude: ['core', 'config'],
  tools: ['core', 'jobs'],
  tasks: ['core', 'evidence'],
  render: ['core', 'jobs', 'store', 'local', 'evidence', 'queries'],
  queries: ['core', 'jobs', 'store', 'evidence', 'tasks'],
  series: ['core', 'jobs', 'store', 'evidence', 'tasks', 'queries'],
  lifecycle: ['core', 'config', 'jobs', 'store', 'local', 'evidence', 'tasks', 'render', 'queries', 'series'],
  activities: [
    ...['core', 'config', 'jobs', 'store', 'claude', 'tools', 'evidence', 'tasks'],
    ...['render', 'queries', 'series', 'lifecycle'],
  ],
  review: ['core', 'jobs', 'store', 'evidence', 'tasks', 'render', 'queries', 'lifecycle'],
  client: [
    ...['core', 'config', 'jobs', 'store', 'local', 'tools'],
    ...['render', 'queries', 'series', 'lifecycle', 'review'],
  ],
  workers: [
    ...['core', 'config', 'jobs', 'store', 'claude', 'tools', 'render', 'queries', 'lifecycle'],
    ...['activities', 'client', 'worker', 'testing'],
  ],
  // Users of the library: they know nothing of the store or of Temporal.
  mcp: ['core', 'render', 'client', 'index'],
  cli: ['core', 'render', 'client', 'workers', 'mcp', 'index'],
};

const noTemporal = { regex: '^@temporalio/', message: 'This layer knows nothing of Temporal.' };
const noNativeWorker = { regex: '^@temporalio/worker', message: 'A client never loads the native worker.' };
const onlyThroughClient = {
  regex: '/(core/(log|pool|conversation)|render/(folder|sheet|html|webhook))/|/render/read-report',
  message: 'Users of the library take only results and their wording from core and render. Use the client.',
};
const packageRules = {
  core: [
    { regex: '^(?!\\.|@anthropic-ai/sdk)', message: 'The core is pure.' },
    {
      regex: '^@anthropic-ai/sdk',
      allowTypeImports: true,
      message: 'The core takes only types from the SDK.',
    },
  ],
  workflows: [{ regex: '^(?!\\.|@temporalio/(workflow|common)$)', message: 'Workflows run in a sandbox.' }],
  jobs: [noTemporal],
  store: [noTemporal],
  claude: [noTemporal],
  tools: [noTemporal],
  evidence: [noTemporal],
  tasks: [noTemporal],
  series: [noTemporal],
  review: [noTemporal],
  render: [noTemporal],
  queries: [noTemporal],
  lifecycle: [noNativeWorker],
  client: [noNativeWorker],
  mcp: [noTemporal, onlyThroughClient],
  cli: [noTemporal, onlyThroughClient],
};

function layerRules([layer, allowed]) {
  const others = [...Object.keys(layers), 'config', 'worker', 'worker-connection', 'index'].filter(
    (name) => name !== layer && !allowed.includes(name),
  );
  const patterns = others.map((name) => ({
    regex: `^(\\.\\./)+${name}(/|\\.js$)`,
    allowTypeImports: layer === 'workflows' && name === 'activities',
    message: `src/${layer} may import only: ${allowed.join(', ') || 'nothing else from src'}.`,
  }));
  return {
    files: [`src/${layer}/**`],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        { patterns: [...patterns, ...(packageRules[layer] ?? [])] },
      ],
    },
  };
}

export default defineConfig(
  { ignores: ['**/dist', '.tools'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['src/**/*.ts'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { longhaul: { rules: { 'no-import-circles': noImportCircles } } },
    rules: {
      'longhaul/no-import-circles': 'error',
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': [
        'error',
        { ignoreArrowShorthand: true, ignoreVoidReturningFunctions: true },
      ],
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  Object.entries(layers).map(layerRules),
);
