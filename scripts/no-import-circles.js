// An ESLint rule. The published ones pass over type imports, which tie two files together for a reader all the same.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import ts from 'typescript';

const importsByFile = new Map();

const sourceOf = (file, specifier) => resolve(dirname(file), specifier).replace(/\.js$/, '.ts');

function importsOf(file) {
  if (!importsByFile.has(file)) {
    const { importedFiles } = ts.preProcessFile(existsSync(file) ? readFileSync(file, 'utf8') : '');
    const local = importedFiles.filter(({ fileName }) => fileName.startsWith('.'));
    importsByFile.set(
      file,
      local.map(({ fileName }) => sourceOf(file, fileName)),
    );
  }
  return importsByFile.get(file);
}

/** The shortest chain of imports that leads from one file to another, if there is one. */
function chainBetween(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...chain, next]);
  }
  return undefined;
}

export default {
  meta: { type: 'problem', messages: { circle: 'This import leads back here: {{chain}}.' } },
  create: (context) => ({
    'ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration'({ source }) {
      if (!source?.value?.startsWith('.')) return;
      const chain = chainBetween(sourceOf(context.filename, source.value), context.filename);
      if (!chain) return;
      const names = chain.map((file) => relative(context.cwd, file));
      context.report({ node: source, messageId: 'circle', data: { chain: names.join(' → ') } });
    },
  }),
};
