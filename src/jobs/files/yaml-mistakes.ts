/** Common mistakes in YAML, explained in plain words. Some are valid YAML that does not mean what its author meant. */
import {
  type Document,
  isMap,
  isNode,
  isPair,
  isScalar,
  type Node,
  type Pair,
  type Scalar,
  visit,
  type YAMLError,
  type YAMLMap,
} from 'yaml';
import { excerpt } from '../../core/text.js';

type Ancestors = readonly (Document | Node | Pair)[];

interface Mistake {
  offset: number;
  problem: string;
}

const QUOTE_IT = 'Put the whole text in straight quotes';
const CURLY_QUOTES = 'curly quotes are not quotes here. Retype them as straight ones (")';
const NO_BREAK_SPACE = 'it has a no-break space, as text from a web page can. Retype its spaces';
const SLASH_COMMENT = '"//" does not begin a comment in YAML or JSON. Remove the line';

export function explainSyntaxError(error: YAMLError, line: string): string {
  if (error.code === 'TAB_AS_INDENT' || /^ *\t/.test(line)) return 'it is indented with a tab. Use spaces';
  if (/(^ *|[:-])\u00a0/.test(line)) return NO_BREAK_SPACE;
  if (/^\s*\/\//.test(line)) return SLASH_COMMENT;
  if (/(^|[:,[{-])\s*[“„‘]/.test(line)) return CURLY_QUOTES;
  if (error.code === 'BLOCK_AS_IMPLICIT_KEY' && /:\s.*:(\s|$)/.test(line))
    return `YAML reads the second ":" as the end of a key. ${QUOTE_IT}`;
  const opening = /^\s*(?:- )?(?:\w+: +)?(\{\{|[!*&@`%]|[>|] *\w)/.exec(line)?.[1];
  if (opening) return `YAML gives "${opening}" a meaning at the start of a value. ${QUOTE_IT}`;
  return `this is not valid YAML or JSON (${error.message})`;
}

/** The first place where valid YAML would not mean what its author meant. */
export function findMistake(document: Document, text: string): Mistake | undefined {
  let mistake: Mistake | undefined;
  const anchors = new Map<string, Node>();
  const stopAt = (node: unknown, problem: string | undefined): symbol | undefined => {
    if (problem === undefined) return undefined;
    mistake = { offset: (isNode(node) ? node.range?.[0] : undefined) ?? 0, problem };
    return visit.BREAK;
  };
  visit(document, {
    Alias: (_, alias, ancestors) => {
      const target = anchors.get(alias.source);
      if (!target)
        return stopAt(alias, `"*${alias.source}" names no anchor. If it is text, put it in quotes`);
      return stopAt(alias, ancestors.includes(target) ? `"*${alias.source}" refers to itself` : undefined);
    },
    Value: (_, node, ancestors) => {
      if (node.anchor) anchors.set(node.anchor, node);
      if (isScalar(node)) return stopAt(node, textProblem(node, keyPath(ancestors), text));
      const bad = isMap(node) ? badKey(node, keyPath(ancestors)) : undefined;
      return stopAt(bad?.key, bad?.problem);
    },
  });
  return mistake;
}

/** An id of 007 or a version of 1.10 is text, whatever number YAML sees in it. */
export function keepTextAsWritten(document: Document): void {
  visit(document, {
    Scalar: (position, node, ancestors) => {
      const isText = /^(|id|prompt|system|vars\..*)$/.test(keyPath(ancestors));
      if (position !== 'key' && isText && ['number', 'boolean'].includes(typeof node.value))
        node.value = node.source;
    },
  });
}

/** The keys that lead from a job to a node, such as `limits.maxCostUsd`. It is empty for the job itself. */
function keyPath(ancestors: Ancestors): string {
  return ancestors
    .flatMap((ancestor) => (isPair(ancestor) && isScalar(ancestor.key) ? [ancestor.key.source] : []))
    .join('.')
    .replace(/^(jobs|defaults)(\.|$)/, '');
}

function textProblem(node: Scalar, path: string, text: string): string | undefined {
  if (node.type !== 'PLAIN' || !node.range) return undefined;
  const written = node.source ?? '';
  if (path === '' && written.startsWith('//')) return SLASH_COMMENT;
  if (path === '' && /^(-|\w+:)?\u00a0/.test(written)) return NO_BREAK_SPACE;
  if (/^[“„‘][^“”]*[”“’]$/.test(written)) return CURLY_QUOTES;

  const isProse = /^(|prompt|system|messages\.content)$/.test(path);
  if (written === '' || !(isProse || /^(id|vars\..*)$/.test(path))) return undefined;
  const [, gap, comment] = /^([ \t]+)(#.*)/.exec(text.slice(node.range[1], node.range[1] + 200)) ?? [];
  if (comment === undefined) return undefined;
  const standsApart = !isProse || gap !== ' ' || /\p{Sentence_Terminal}$/u.test(written);
  if (standsApart && /^#+(\s|$)/.test(comment)) return undefined;
  return `YAML would drop "${excerpt(comment, 40)}" as a comment. ${QUOTE_IT}, and leave any comment outside them`;
}

function badKey(map: YAMLMap, path: string): { key: unknown; problem: string } | undefined {
  const seen = new Set<string>();
  for (const { key } of map.items) {
    if (!isScalar(key)) return { key, problem: `YAML reads braces as a mapping. ${QUOTE_IT}` };
    const name = key.source ?? '';
    if (seen.has(name)) {
      const hint = path === '' ? '. In a list, each job begins with "- "' : '';
      return { key, problem: `the key "${excerpt(name, 40)}" appears twice${hint}` };
    }
    seen.add(name);
    if (key.type === 'PLAIN' && name.startsWith('//')) return { key, problem: SLASH_COMMENT };
    if (path === '' && key.type === 'PLAIN' && name.includes(' ') && !/^(max|wall|server) /i.test(name)) {
      const problem = `YAML reads "${excerpt(name, 40)}" as a key. If it is part of a prompt, put the prompt in quotes`;
      return { key, problem };
    }
  }
  return undefined;
}
