/** Loads Ajv on first use. That takes 50 ms, and most commands have no schema to check. */
import { createRequire } from 'node:module';
import type { Ajv, Options } from 'ajv';

const MODULES = { '2020-12': 'ajv/dist/2020.js', 'draft-07': 'ajv' };

/** As lenient as the API: unknown keywords and formats pass. */
export function newAjv(options: Options = {}, dialect: keyof typeof MODULES = '2020-12'): Ajv {
  const Dialect = createRequire(import.meta.url)(MODULES[dialect]) as typeof Ajv;
  return new Dialect({ strict: false, validateFormats: false, ...options });
}
