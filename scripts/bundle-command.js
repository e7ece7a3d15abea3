// Joins the modules of the command and of its background worker into a few files. Node takes longer to find and link a
// module than to run it, and a run needs over 500.
import { chmod, rm } from 'node:fs/promises';
import { isAbsolute, relative } from 'node:path';
import { build } from 'rolldown';

const PARTS = 'command-parts';
/** Packages of many small modules that every run loads. All others stay outside. */
const INSIDE = ['zod', 'entities/decode', 'filenamify', 'string-width'];

/** A module finds templates and other files from where `tsc` put it. Every file of the bundle is one folder deep. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  transform(code, path) {
    const place = JSON.stringify(`../${relative('src', path).replaceAll('\\', '/')}`);
    return code.replaceAll('import.meta.url', `new URL(${place}, import.meta.url).href`);
  },
};

const isOurs = (path) => path !== undefined && !relative('src', path).startsWith('..');

await rm(`dist/${PARTS}`, { recursive: true, force: true });
await build({
  input: { 'cli/main': 'src/cli/main.ts', 'workers/background': 'src/workers/background.ts' },
  platform: 'node',
  external: (name, importer) =>
    isOurs(importer) && !name.startsWith('.') && !isAbsolute(name) && !INSIDE.includes(name),
  plugins: [keepModuleUrls],
  output: { dir: 'dist', chunkFileNames: `${PARTS}/[name].js`, comments: false },
});
await chmod('dist/cli/main.js', 0o755);
