import { access } from 'node:fs/promises';
import { excerpt } from '../core/text.js';
import { LonghaulError, messageOf } from '../core/errors.js';
import type { Tool } from './durable.js';

/** Imports a JavaScript or TypeScript module that default-exports an array of tools. */
export async function loadTools(path: string): Promise<Tool[]> {
  const { createJiti } = await import('jiti');
  let tools: unknown;
  try {
    await access(path);
    tools = await createJiti(import.meta.url, { fsCache: false }).import(path, { default: true });
  } catch (cause) {
    throw new LonghaulError(`Cannot load the tools module ${path}: ${excerpt(messageOf(cause), 400)}`, {
      cause,
    });
  }
  if (Array.isArray(tools)) return [...(tools as Tool[])];
  throw new LonghaulError(
    `${path} must default-export an array of tools, made with betaZodTool or betaTool.`,
  );
}
