// Joins the modules of the command and of its background worker into a few files. Node takes longer to find and link a
// module than to run it, and a run needs over 800.
import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { isAbsolute, relative } from 'node:path';
import { build } from 'rolldown';

const PARTS = 'command-parts';
/** Packages of many small modules that every run loads. All others stay outside. */
const INSIDE = /^(@anthropic-ai\/sdk|zod|entities|filenamify|string-width|p-limit|p-map|p-retry)(\/|$)/;
/** To import a CommonJS package, Node first parses it to find its exports. `require` saves that. */
const REQUIRED = /^@temporalio\/(worker|client|activity|common)$/;

/** A module finds templates and other files from where `tsc` put it. Every file of the bundle is one folder deep. */
const keepModuleUrls = {
  name: 'keep-module-urls',
  transform(code, path) {
    if (!isOurs(path)) return null;
    const place = JSON.stringify(`../${relative('src', path).replaceAll('\\', '/')}`);
    return code.replaceAll('import.meta.url', `new URL(${place}, import.meta.url).href`);
  },
};

const requireInPlaceOfImport = {
  name: 'require-in-place-of-import',
  resolveId: (name, importer) =>
    REQUIRED.test(name) ? (isOurs(importer) ? `\0${name}.cjs` : { id: name, external: true }) : null,
  load(id) {
    const [, name] = /^\0(@temporalio.*)\.cjs$/.exec(id) ?? [];
    return name ? `module.exports = require('${name}');` : null;
  },
};

const isOurs = (path) => path !== undefined && !relative('src', path).startsWith('..');
const isPackage = (name) => !name.startsWith('.') && !isAbsolute(name);

/** The licences of the packages whose code is in these chunks. */
async function licencesOf(chunks) {
  const modules = chunks.flatMap(({ moduleIds }) => moduleIds.map((path) => path.replaceAll('\\', '/')));
  const folders = new Set(modules.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
  const licences = [...folders].sort().map(async (folder) => {
    const { name, version, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8'));
    const file = (await readdir(folder)).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : ''}`;
  });
  return (await Promise.all(licences)).join('\n\n');
}

await rm(`dist/${PARTS}`, { recursive: true, force: true });
const { output } = await build({
  input: { 'cli/main': 'src/cli/main.ts', 'workers/background': 'src/workers/background.ts' },
  platform: 'node',
  external: (name, importer) =>
    isOurs(importer) && isPackage(name) && !INSIDE.test(name) && !REQUIRED.test(name),
  plugins: [keepModuleUrls, requireInPlaceOfImport],
  output: { dir: 'dist', chunkFileNames: `${PARTS}/[name].js`, comments: false },
});
await writeFile(`dist/${PARTS}/LICENCES.txt`, await licencesOf(output));
await chmod('dist/cli/main.js', 0o755);
