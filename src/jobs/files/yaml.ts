/** Parses YAML and JSON within limits, and keeps line numbers for messages. */
import {
  Composer,
  type CST,
  type Document,
  isNode,
  Lexer,
  LineCounter,
  type Node,
  Parser,
  visit,
} from 'yaml';
import { LonghaulError, messageOf } from '../../core/errors.js';
import { MAX_BATCH_JOBS, tooManyJobs } from '../batch.js';
import { errorAt } from './text-file.js';
import { explainSyntaxError, findMistake, keepTextAsWritten } from './yaml-mistakes.js';

/** The parser needs about a hundred times a file's size in memory. */
export const MAX_YAML_MEGABYTES = 20;
export const MAX_DEPTH = 100;

interface ParsedYaml {
  value: unknown;
  /** The line of the value that these keys and indexes lead to. */
  lineOf: (keys: (string | number)[]) => number;
}

/** JSON is parsed as YAML too, which gives it line numbers and a check for repeated keys. */
export function parseYaml(text: string, path: string): ParsedYaml {
  const lines = new LineCounter();
  const lineAt = (offset = 0): number => lines.linePos(offset).line;
  // The library's check for repeated keys is quadratic, so `findMistake` does it.
  const composer = new Composer({ merge: true, uniqueKeys: false, logLevel: 'error' });
  const documents = [...composer.compose(boundedTokens(text, path, lines))];

  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (error) {
    const line = lineAt(error.pos[0]);
    throw errorAt(path, line, explainSyntaxError(error, text.split('\n', line).at(-1) ?? ''));
  }
  const [document, second] = documents.filter(hasContent);
  if (!document) throw new LonghaulError(`${path} is empty.`);
  if (second) {
    const problem =
      'a second YAML document begins here. Remove the "---", and write several jobs as one list';
    throw errorAt(path, lineAt(second.range[0]), problem);
  }
  const mistake = findMistake(document, text);
  if (mistake) throw errorAt(path, lineAt(mistake.offset), mistake.problem);
  keepTextAsWritten(document);
  inlineAliases(document, text, path);

  return {
    value: valueOf(document, path),
    lineOf: (keys) => {
      const node = document.getIn(keys, true);
      return lineAt(isNode(node) ? node.range?.[0] : 0);
    },
  };
}

/** Stops at the first list that is too long, instead of parsing the rest. */
function* boundedTokens(text: string, path: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    yield* parser.next(lexeme);
    if (parser.stack.length > MAX_DEPTH)
      throw errorAt(path, lines.lineStarts.length, `values are nested more than ${MAX_DEPTH} deep`);
    // The parser opens one item more for a trailing comma or comment.
    if (parser.stack.some((token) => 'items' in token && token.items.length > MAX_BATCH_JOBS + 1))
      throw tooManyJobs(path);
  }
  yield* parser.end();
}

function hasContent({ contents }: Document.Parsed): boolean {
  return contents !== null && contents.range[1] > contents.range[0];
}

/**
 * Replaces aliases by their values. The library would search the document for each alias, which takes quadratic time.
 */
function inlineAliases(document: Document, text: string, path: string): void {
  const anchors = new Map<string, Node>();
  let valuesLeft = Math.min(100_000 + 20 * text.length, 20_000_000);
  visit(document, {
    Alias: (_, alias) => anchors.get(alias.source),
    Value: (_, node) => {
      if (--valuesLeft < 0)
        throw new LonghaulError(
          `${path}: its aliases repeat too much. Put shared settings under "defaults:".`,
        );
      if (node.anchor) anchors.set(node.anchor, node);
      // An inlined node is visited again, and must not take its name back from a later anchor.
      delete node.anchor;
    },
  });
}

function valueOf(document: Document, path: string): unknown {
  try {
    return document.toJS();
  } catch (cause) {
    throw new LonghaulError(`${path}: ${messageOf(cause)}.`, { cause });
  }
}
