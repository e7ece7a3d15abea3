const moduleOf = (code: string) => `data:text/javascript,${encodeURIComponent(code).replaceAll("'", '%27')}`;

/** Variables under which Node looks for the matching packages where there are none. */
export function withoutPackages(pattern: string) {
  const hook = `export const resolve = (name, context, next) =>
    next(name, name.startsWith('@') && new RegExp(${JSON.stringify(pattern)}).test(name) ? { ...context, parentURL: 'file:///nowhere/' } : context);`;
  const setUp = `import { register } from 'node:module'; register(${JSON.stringify(moduleOf(hook))});`;
  return { NODE_OPTIONS: `--import=${moduleOf(setUp)}` };
}
