import MarkdownIt, { type Token } from 'markdown-it';
import { webUrl } from './format.js';

// Without the image rule, an image is a plain link and loads nothing.
const markdown = new MarkdownIt({ html: false }).disable('image');

// Every link is parsed, so that one which may not be followed shows its text and not its syntax.
markdown.validateLink = () => true;

markdown.core.ruler.push('fit_the_page', ({ tokens }) => {
  for (const token of tokens) {
    // The page's own headings take the first three levels.
    if (token.type.startsWith('heading_')) token.tag = `h${Math.min(Number(token.tag[1]) + 3, 6)}`;
    // The page's policy forbids style attributes.
    const alignment = /text-align:(\w+)/.exec(String(token.attrGet('style')))?.[1];
    if (alignment) token.attrs = [['class', alignment]];
    if (/^(paragraph|heading|\w+_list|table)_open$/.test(token.type)) token.attrSet('dir', 'auto');
    restrictLinks(token.children ?? []);
  }
});

/** HTML that is safe to put in the page, whatever the model or a web page wrote. */
export function renderMarkdown(text: string): string {
  return markdown.render(text);
}

function restrictLinks(tokens: Token[]): void {
  const openTags: string[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.type === 'link_close') token.tag = openTags.pop() ?? 'span';
    if (token.type !== 'link_open') continue;
    const url = webUrl(String(token.attrGet('href')));
    token.tag = url ? 'a' : 'span';
    token.attrs = [];
    if (url) {
      token.attrSet('href', url);
      token.attrSet('rel', 'noreferrer');
    }
    if (/^\[\d+\]$/.test(tokens[index + 1]?.content ?? '')) token.attrSet('class', 'reference');
    openTags.push(token.tag);
  }
}
