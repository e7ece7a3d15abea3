import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { plainText, Transcript } from '../../src/core/conversation/transcript.js';
import { answerIn } from '../../src/evidence/answer/parts.js';
import { accumulate } from '../../src/testing/events.js';

const SEARCH = { type: 'server_tool_use', id: 'search', name: 'web_search', input: {} };

/** Each turn is its texts, with a search between every two. A later turn answers a request to finish. */
function answerTo(...turns) {
  const transcript = new Transcript();
  for (const [index, texts] of turns.entries()) {
    const content = texts.flatMap((text) => [
      SEARCH,
      typeof text === 'string' ? { type: 'text', text } : text,
    ]);
    transcript.add(
      { content: content.slice(1), stop_reason: 'end_turn' },
      { ask: index ? 'finish' : 'open' },
    );
  }
  const { passages, isInDoubt, notes } = answerIn(transcript);
  return {
    parts: passages.map((passage) => plainText(passage).trim()),
    isInDoubt,
    notes: notes.map(({ kind }) => kind),
  };
}

const prose = (stem, words) =>
  Array.from({ length: words / 10 }, (_, n) => `The ${stem}${n} of ${stem}s is as big as it was.`).join(' ');
const whole = (...parts) => ({ parts, isInDoubt: false, notes: [] });

describe('an answer with tools between its parts', () => {
  it.each([
    [900, 300],
    [600, 600],
    [300, 900],
  ])('holds %i and %i words, and no narration', (before, after) => {
    const [first, second] = [prose('cathode', before), prose('recycler', after)];
    const texts = [
      'Let me search for that.',
      `${first}\n\nLet me look up the rest.`,
      'Now searching again:',
      second,
    ];
    expect(answerTo(texts)).toEqual(whole(first, second));
  });

  it.each([
    [
      'Japanese',
      '最新の情報を検索します。',
      '電池規則は製造者に炭素排出量の申告を義務付けている。',
      '回収目標は段階的に引き上げられる予定である。',
    ],
    [
      'Chinese',
      '让我搜索一下相关信息。',
      '电池法规要求制造商申报碳足迹。',
      '回收目标将会逐年提高并接受审查。',
    ],
    ['Thai', 'ฉันจะค้นหาข้อมูลเพิ่มเติม', 'กฎระเบียบแบตเตอรี่กำหนดให้ผู้ผลิตรายงาน\n', 'เป้าหมายการรีไซเคิลสูงขึ้นทุกปี\n'],
    [
      'German',
      'Ich suche nach aktuellen Zahlen.',
      'Hersteller melden ihren Fußabdruck. ',
      'Die Quoten steigen jährlich. ',
    ],
  ])('does so in %s', (_, narration, one, other) => {
    const [first, second] = [one.repeat(60).trim(), other.repeat(20).trim()];
    expect(answerTo([narration, first, narration, second])).toEqual(whole(first, second));
  });

  it('keeps a short part that cites something new', () => {
    const cited = { type: 'text', text: 'It is cheap.', citations: [{ cited_text: 'Only $4' }] };
    expect(answerTo([cited, 'It is also fast.'])).toEqual(whole('It is cheap.', 'It is also fast.'));
  });

  it('leaves out a draft only where all of it comes again', () => {
    const draft = prose('cathode', 300);
    const final = `${draft} ${prose('recycler', 100)}`;
    expect(answerTo([draft, final])).toEqual(whole(final));
    expect(answerTo([`${draft} It weighs 41 kg.`, final]).parts).toHaveLength(2);
  });

  it.each([
    ['a reworded draft', prose('cathode', 300), prose('cathode', 400).replaceAll('big', 'wide')],
    ['text before a title', prose('cathode', 300), `# Batteries\n\n${prose('recycler', 300)}`],
    [
      'a short finding with a figure',
      'The basic plan costs $4,870 a year. Let me check the other.',
      'That is $9.',
    ],
  ])('keeps %s, and is in doubt', (_, first, second) => {
    expect(answerTo([first, second])).toMatchObject({
      parts: { length: 2 },
      isInDoubt: true,
      notes: ['answer_joined'],
    });
  });

  it('is the reply to a request to finish, unless that has lost text', () => {
    const parts = [prose('cathode', 400), prose('recycler', 400)];
    const reply = (words) => prose('battery', words);
    expect(answerTo(parts, [reply(700)])).toEqual(whole(reply(700)));
    expect(answerTo(parts, [reply(300)])).toMatchObject({ parts: [reply(300)], notes: ['answer_shortened'] });
    expect(answerTo(parts, ['See above.']).parts).toEqual([...parts, 'See above.']);
  });
});

const FOLDER = resolve('../shared/recordings');
const names = existsSync(FOLDER) ? readdirSync(FOLDER).filter((name) => name.endsWith('.json')) : [];

describe.skipIf(names.length === 0)('real API traffic', () => {
  it('has only narration before its last tool calls, and none of it passes for a part', () => {
    const remarks = names.flatMap((name) => {
      const transcript = new Transcript();
      for (const { status, events, message } of JSON.parse(readFileSync(resolve(FOLDER, name), 'utf8'))
        .exchanges) {
        if (status !== 200) continue;
        const reply = message ?? accumulate(events);
        transcript.add(reply, { ask: 'open' });
        // Several recordings hold more than one conversation.
        if (reply.stop_reason === 'end_turn') break;
      }
      expect(answerIn(transcript), name).toEqual({
        passages: [transcript.answer],
        isInDoubt: false,
        notes: [],
      });
      return transcript.earlier;
    });
    expect(remarks.length).toBeGreaterThan(15);
  });
});
