import { access } from 'node:fs/promises';
import { codeOf, LonghaulError, messageOf } from '../core/errors.js';
import { excerpt } from '../core/text.js';
import type { Tool } from './durable.js';

const INSTALL_ADVICE =
  'Install what it imports in its own project, for example: npm install @anthropic-ai/sdk zod && npm link longhaul';

/** Imports a JavaScript or TypeScript module that default-exports an array of tools. */
export async function loadTools(path: string): Promise<Tool[]> {
  const { createJiti } = await import('jiti');
  let tools: unknown;
  try {
    await access(path);
    tools = await createJiti(import.meta.url, { fsCache: false }).import(path, { default: true });
  } catch (cause) {
    const advice = String(codeOf(cause)).endsWith('MODULE_NOT_FOUND') ? ` ${INSTALL_ADVICE}` : '';
    const problem = excerpt(messageOf(cause).replace(/\nRequire stack:[^]*/, '.'), 400);
    throw new LonghaulError(`Cannot load the tools module ${path}: ${problem}${advice}`, { cause });
  }
  if (Array.isArray(tools)) return [...(tools as Tool[])];
  throw new LonghaulError(
    `${path} must default-export an array of tools, made with betaZodTool or betaTool.`,
  );
}
