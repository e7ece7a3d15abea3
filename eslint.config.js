import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** What each part of `src` may import from the others. The CLI and the entry points may import anything. */
const layers = {
  core: [],
  workflows: ['core'],
  jobs: ['core'],
  store: ['core'],
  claude: ['core'],
  tools: ['core'],
  report: ['core'],
  local: ['core'],
  testing: [],
  results: ['core', 'jobs', 'store', 'report'],
  activities: ['core', 'jobs', 'store', 'claude', 'tools', 'report', 'results'],
  client: ['core', 'config', 'jobs', 'store', 'local', 'report', 'results'],
};

const noTemporal = { regex: '^@temporalio/', message: 'This layer knows nothing of Temporal.' };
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
  report: [noTemporal],
  results: [noTemporal],
  client: [{ regex: '^@temporalio/worker', message: 'The client never loads the native worker.' }],
};

function layerRules([layer, allowed]) {
  const others = [...Object.keys(layers), 'cli', 'config', 'worker', 'index'].filter(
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
    rules: {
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
