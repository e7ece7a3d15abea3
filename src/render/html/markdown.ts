/** Renders a model's Markdown as safe HTML. */
import { randomUUID } from 'node:crypto';
import MarkdownIt, { type Token } from 'markdown-it';
import cjkFriendly from 'markdown-it-cjk-friendly';
import { webUrl } from '../links.js';
import { parseBlocks } from '../markdown/blocks.js';
import { printable } from '../printable.js';
import { directionOf, isolateRightToLeft } from './direction.js';

/** A random number in each placeholder, so that no text from a model can imitate one. */
const SECRET = randomUUID().replace(/\D/g, '');
const PLACEHOLDER = new RegExp(String.raw`\[\*\]\(${SECRET}-(\d+)\)`, 'g');

/** One long address, defined once and used a thousand times, would make a page of gigabytes. */
const MOST_ADDRESS_CHARACTERS = 2_000_000;
const LONGEST_ADDRESS = 4000;

// Without the image rule, an image is a plain link and loads nothing.
const markdown = new MarkdownIt({ html: false, linkify: true }).use(cjkFriendly).disable('image');
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

// Chinese and Japanese leave no space after an address, so it ends where the sentence plainly goes on.
const SENTENCE_GOES_ON =
  /[\u3000-\u303f\uff00-\uffef\p{sc=Hiragana}]|(?<=[a-z\d])[\p{sc=Han}\p{sc=Katakana}\p{sc=Hangul}]|\s|$/iu;
const { linkify: plainLinks } = new MarkdownIt();
for (const scheme of ['http:', 'https:'])
  markdown.linkify.add(scheme, {
    validate(text, start) {
      const rest = text.slice(start, start + LONGEST_ADDRESS);
      const address = plainLinks.matchAtStart(scheme + rest.slice(0, rest.search(SENTENCE_GOES_ON)));
      return address ? address.raw.length - scheme.length : 0;
    },
  });

// Every link is parsed, so that one which may not be followed shows its text and not its syntax.
markdown.validateLink = () => true;

export const escapeHtml = (text: string): string => markdown.utils.escapeHtml(printable(text));

/** `escapeHtml` for left-to-right text that may quote right-to-left text. It adds marks, so it is not for a command. */
export function proseHtml(text: string): string {
  return markdown.utils.escapeHtml(isolateRightToLeft([printable(text)]).join(''));
}

/** Stands in Markdown for a reference. It is a link, so that the text around it reads as around a reference. */
export function placeholder(index: number): string {
  return `[*](${SECRET}-${index})`;
}

/** Finishes the HTML that leads up to a placeholder, or that follows the last one. */
type Filler = (before: string, index: number | undefined) => string;

/** HTML that is safe to put in the page, whatever the model or a web page wrote. */
export function renderMarkdown(source: string, fill: Filler = (html) => html): string {
  const text = printable(source);
  let html = `<pre class="as-written">${escapeHtml(text)}</pre>`;
  try {
    html = formatted(text) ?? html;
  } catch {
    // If the parser fails, the answer is shown as plain text. One answer must not stop the whole report.
  }
  let filled = '';
  let copied = 0;
  for (const { 0: found, 1: number, index: at } of html.matchAll(PLACEHOLDER)) {
    filled += fill(html.slice(copied, at), Number(number));
    copied = at + found.length;
  }
  return filled + fill(html.slice(copied), undefined);
}

/** Undefined for text that is better shown as it was written. */
function formatted(text: string): string | undefined {
  if (!parseBlocks(text)) return undefined;
  const tokens = markdown.parse(text, {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  const addresses = inline.reduce((length, token) => length + String(token.attrGet('href') ?? '').length, 0);
  if (addresses > MOST_ADDRESS_CHARACTERS) return undefined;
  setDirections(tokens);
  tokens.forEach(fitToPage);
  restrictLinks(inline);
  isolateSentences(tokens);
  return markdown.renderer.render(tokens, markdown.options, {});
}

function fitToPage(token: Token): void {
  // The page's own headings take the first three levels.
  if (token.type.startsWith('heading_')) token.tag = `h${Math.min(Number(token.tag[1]) + 3, 6)}`;
  // The page's policy forbids style attributes.
  const alignment = /text-align:(\w+)/.exec(String(token.attrGet('style')))?.[1];
  if (alignment) token.attrs = [['class', alignment]];
  // A fence's language would become an attribute, where no placeholder may stand.
  token.info = '';
}

/** Each paragraph, heading, list, quotation and table runs the way that most of its words do. */
function setDirections(tokens: Token[]): void {
  const open: { token: Token; text: string }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) open.push({ token, text: '' });
    const closed = token.nesting === -1 ? open.pop() : undefined;
    if (closed && /^(paragraph|heading|\w+_list|blockquote|table)_open$/.test(closed.token.type))
      closed.token.attrSet('dir', directionOf(closed.text));
    const words = token.children?.flatMap(({ type, content }) => (type === 'text' ? content : [])).join('');
    const parent = open.at(-1);
    if (parent) parent.text += ` ${closed?.text ?? words ?? ''}`;
  }
}

/** In each block that does not itself run from the right. Code and the placeholders of references stay as they are. */
function isolateSentences(tokens: Token[]): void {
  for (const [index, { children }] of tokens.entries()) {
    if (!children || tokens[index - 1]?.attrGet('dir') === 'rtl') continue;
    const prose = children.filter(
      ({ type, content }) => type.endsWith('break') || (type === 'text' && !content.includes(SECRET)),
    );
    const marked = isolateRightToLeft(prose.map(({ type, content }) => (type === 'text' ? content : ' ')));
    for (const [at, token] of prose.entries()) token.content = marked[at] ?? '';
  }
}

function restrictLinks(tokens: Token[]): void {
  const openTags: string[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.type === 'link_close') token.tag = openTags.pop() ?? 'span';
    if (token.type !== 'link_open') continue;
    const address = String(token.attrGet('href'));
    const label = tokens[index + 1];
    if (label && address.startsWith(SECRET)) label.content = `[*](${address})`;
    const url = webUrl(address);
    token.tag = url ? 'a' : 'span';
    token.attrs = url ? Object.entries({ href: url, target: '_blank', rel: 'noreferrer' }) : [];
    openTags.push(token.tag);
  }
}
