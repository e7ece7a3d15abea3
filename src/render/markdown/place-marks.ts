/** Puts references into Markdown where they stay visible, and leave every block as it was. */
import type { Token } from 'markdown-it';
import { parseBlocks } from './blocks.js';

interface Mark {
  /** Where it belongs in the text. */
  at: number;
  text: string;
}

interface Line {
  start: number;
  text: string;
}

/** A part of the text that can get a mark: a line of prose, a table cell, or a block of code, whose mark follows it. */
interface Slot {
  start: number;
  end: number;
  code?: { indent: string; closingFence: string | undefined };
}

/** What a mark must not land inside: an escape, a code span, a link, an address, an entity, or a run of delimiters. */
const UNBREAKABLE =
  /\\.|(?<!`)(`+)(?!`)(?:(?!\n\s*\n)[^]){1,500}?(?<!`)\1(?!`)|!?\[[^[\]\n]{0,500}\](?:\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\))?|<[^\s<>]{1,2000}>|https?:\/\/[\w.~:/?#@!$&+,;=%-]+|&#?\w{1,32};|[*_~`]+|[\u{10000}-\u{10ffff}]/gu;

/** Also closes a fence that was left open, which would turn all that follows into code. `marks` are in order. */
export function placeMarks(text: string, marks: Mark[]): string {
  if (marks.length === 0 && !/```|~~~/.test(text)) return text;
  const slots = slotsOf(text);
  if (slots.length === 0) return `${text}\n\n${marks.map((mark) => mark.text).join('')}`;

  let placed = '';
  let copied = 0;
  let next = 0;
  for (const [index, slot] of slots.entries()) {
    const first = next;
    while (next < marks.length && (marks[next]?.at ?? 0) <= (slots[index + 1]?.start ?? Infinity)) next++;
    const own = marks.slice(first, next);
    for (const { at, text: insert } of slot.code ? afterCode(text, slot, own) : inProse(text, slot, own)) {
      placed += text.slice(copied, at) + insert;
      copied = at;
    }
  }
  return placed + text.slice(copied);
}

function afterCode(text: string, { end, code }: Slot, marks: Mark[]): Mark[] {
  const lines = code?.closingFence === undefined ? [] : [code.closingFence];
  if (marks.length > 0) {
    lines.push(marks.map((mark) => mark.text).join(''));
    // A blank line keeps the next block from joining the references' paragraph.
    if (/^\r?\n[^\r\n]/.test(text.slice(end, end + 3))) lines.push('');
  }
  return [
    { at: end, text: lines.map((line) => `\n${code?.indent ?? ''}${line}`.replace(/ +$/, '')).join('') },
  ];
}

function inProse(text: string, { start, end }: Slot, marks: Mark[]): Mark[] {
  if (marks.length === 0) return [];
  const prose = text.slice(start, end);
  const unbreakable = [...prose.matchAll(UNBREAKABLE)];
  const byPlace = new Map<number, string>();
  let passed = 0;
  for (const mark of marks) {
    let at = mark.at <= start ? prose.length : Math.min(mark.at - start, prose.length);
    for (let part; (part = unbreakable[passed]) && part.index < at; passed++)
      at = Math.max(at, part.index + part[0].length);
    const last = unbreakable[passed - 1];
    if (last) at = Math.max(at, last.index + last[0].length);
    byPlace.set(at, (byPlace.get(at) ?? '') + mark.text);
  }
  return [...byPlace]
    .sort(([a], [b]) => a - b)
    .map(([at, joined]) => {
      // Without these spaces, "!" would make an image of a link, and an address or "(" would swallow it.
      const before = /[!\\\]]$|https?:\/\/[!-~]+$/.test(prose.slice(Math.max(0, at - 2000), at)) ? ' ' : '';
      const after = joined.endsWith(']') && prose[at] === '(' ? ' ' : '';
      return { at: start + at, text: before + joined + after };
    });
}

function slotsOf(text: string): Slot[] {
  const tokens = parseBlocks(text);
  if (!tokens) return [{ start: 0, end: text.length }];
  const lines = [...text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)].map((match) => ({
    start: match.index,
    text: match[1] ?? '',
  }));
  let columns = 0;
  return tokens.flatMap((token, index): Slot[] => {
    const own =
      token.map && /^(fence|code_block|tr_open|inline)$/.test(token.type) ? lines.slice(...token.map) : [];
    const [first] = own;
    if (!first) return [];
    if (token.type === 'inline')
      return /^t[hd]_open$/.test(tokens[index - 1]?.type ?? '') ? [] : proseSlots(token, own);
    if (token.type !== 'tr_open') return [codeSlot(token, first, own)];
    if (tokens[index - 1]?.type === 'thead_open') {
      for (columns = 0; tokens[index + 1 + 3 * columns]?.type === 'th_open';) columns++;
    }
    // Cells beyond the header's are not shown.
    return cellSlots(first).slice(0, columns);
  });
}

function proseSlots({ content }: Token, lines: Line[]): Slot[] {
  return content.split('\n').flatMap((part, index, parts) => {
    // A backslash at the end of a line is a line break.
    const words = index < parts.length - 1 ? part.trim().replace(/\\$/, '') : part.trim();
    const line = lines[index];
    const at = line?.text.lastIndexOf(words) ?? -1;
    return line && words && at >= 0 ? { start: line.start + at, end: line.start + at + words.length } : [];
  });
}

function cellSlots({ start, text }: Line): Slot[] {
  const opening = /^[\s>]*(?:(?:[-+*]|\d+[.)]) +)?\|?/.exec(text)?.[0].length ?? 0;
  const cells = text.slice(opening).split(/(?<!\\)\|/);
  if (cells.at(-1)?.trim() === '') cells.pop();
  let offset = start + opening;
  return cells.map((cell) => {
    const slot = {
      start: offset + cell.length - cell.trimStart().length,
      end: offset + cell.trimEnd().length,
    };
    offset += cell.length + 1;
    return { ...slot, end: Math.max(slot.start, slot.end) };
  });
}

function codeSlot({ type, markup, content }: Token, first: Line, lines: Line[]): Slot {
  const last = lines.at(-1) ?? first;
  const isFence = type === 'fence';
  const lead = isFence
    ? first.text.slice(0, first.text.indexOf(markup))
    : first.text.slice(0, first.text.length - content.indexOf('\n')).replace(/( {1,4}|\t)$/, '');
  const contentLines = content === '' ? 0 : content.replace(/\n$/, '').split('\n').length;
  const isOpen = isFence && (lines.length < contentLines + 2 || !last.text.includes(markup));
  return {
    start: first.start + lead.length,
    end: last.start + last.text.length,
    // The same quotation marks, and spaces for a list's marker, keep the new lines in the block's container.
    code: { indent: lead.replace(/[^>\t]/g, ' '), closingFence: isOpen ? markup : undefined },
  };
}
