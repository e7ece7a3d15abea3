import { describe, expect, it } from 'vitest';
import { columnsOf, positionsIn } from '../../src/core/job/columns.js';
import { asWritten } from '../../src/core/job/house-rules.js';
import { hasLooked } from '../../src/evidence/lookups.js';
import { freezeJob } from '../../src/jobs/freeze.js';
import { completeFrom } from '../../src/store/older-formats.js';
import { isPlainCopy } from '../../src/tasks/cells/copy.js';
import { cellsOf } from '../../src/tasks/cells/result.js';
import { researchJob } from '../../src/tasks/repair/job.js';
import { blocks } from '../../src/testing/index.js';
import { fold, recordsOf } from '../fixtures/logs.js';

describe('a plain copy', () => {
  it.each([
    ['number', 44, 'It has 44 people.', true],
    ['number', 44000000, 'It has 44 people.', false],
    ['number', 44, 'It raised $44 million.', false],
    ['number', 44000000, 'It raised $44m.', true],
    ['number', 4870, 'It costs 4,870 euros.', true],
    ['number', 5, 'Its margin was -5%.', false],
    ['number', 44, 'It no longer has 44 people.', false],
    ['date', '2026-05-04', 'It did not close on 4 May 2026, as planned.', false],
    ['text', 'Not listed', 'It is not listed.', true],
    ['number', 12000000, '従業員は1,200万人です。', true],
    ['text', 'ann lee', 'It is led by **Ann  Lee**.', true],
    ['text', 'Ann', 'It is led by Anna.', false],
    ['text', '$12', 'It raised $12 million.', false],
    ['text', '44', 'It has 44,000 staff.', false],
    ['text', 'Ann Lee', 'Ann Lee is its former head.', false],
    ['text', '宁德', '总部位于宁德市。', true],
    [['public', 'private'], 'public', 'It is a public company.', true],
    [['public', 'private'], 'public', "It isn't public.", false],
    [['public', 'private'], 'public', 'It is private, and plans to go public.', false],
    ['date', '2026-05-04', 'It closed on 4 May 2026.', true],
    ['date', '2026-05-04', 'It closed on May 4, 2026.', true],
    ['date', '2026-05-04', 'It closed on 14 May 2026.', false],
    ['date', '2026-05-04', 'It closed on 4/5/2026.', false],
    ['date', '2026-05-04', 'It closed on 4 May.', false],
    ['boolean', true, 'That is true.', false],
  ])('%j %j in %j: %j', (type, value, claim, isCopy) => {
    expect(isPlainCopy(type, value, claim)).toBe(isCopy);
  });
});

describe('the same column', () => {
  const positions = (stored, wanted) => positionsIn(columnsOf(stored), columnsOf(wanted));

  it('is known by its description and type, wherever it stands and whatever it is called', () => {
    const stored = {
      ceo: 'Who leads it',
      staff: { type: 'number', description: 'How many' },
      stage: ['a', 'b'],
    };
    expect(positions(stored, { people: stored.staff, boss: 'who leads  it', Stage: ['b', 'a'] })).toEqual([
      1, 0, 2,
    ]);
    expect(positions(stored, { ceo: 'Who founded it', staff: 'How many', phase: ['a', 'b'] })).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  it('is known by its name too where a description is shared', () => {
    const both = { ceo: 'Their name', cfo: 'Their name' };
    expect(positions({ ceo: 'Their name' }, both)).toEqual([0, undefined]);
    expect(positions(both, { cfo: 'Their name' })).toEqual([1]);
    expect(positions(both, { treasurer: 'Their name' })).toEqual([undefined]);
  });
});

describe('having looked', () => {
  function runWith(content, given = []) {
    const records = recordsOf([{ stop: 'end_turn' }]);
    records[0].job.params.messages = [{ role: 'user', content: [...given, { type: 'text', text: 'Why?' }] }];
    records.at(-1).message.content.unshift(...content);
    return records;
  }

  it.each([
    ['nothing', [], [], false],
    ['a search', blocks.search('x'), [], true],
    [
      'a failed search and a failed fetch',
      [...blocks.search('x', { error: 'unavailable' }), ...blocks.fetch('u', { error: 'x' })],
      [],
      false,
    ],
    ['a fetch', blocks.fetch('https://example.com'), [], true],
    ['a search for tools', [{ type: 'tool_search_tool_result', content: {} }], [], false],
    ["a connector's error", [{ type: 'mcp_tool_result', is_error: true, content: [] }], [], false],
    ['an attachment', [], [{ type: 'image', source: {} }], true],
  ])('after %s', (_, content, given, expected) => {
    expect(hasLooked(fold(runWith(content, given)))).toBe(expected);
  });

  it('is not taken on trust from the cells that 0.2.0 stored', () => {
    const cellAfter = (content) => {
      const records = runWith(content);
      records[0].job.columns = columnsOf({ price: 'Its price' });
      const findings = { cells: [{ column: 'price', value: null, claims: [] }] };
      const [run, record] = [fold(records), { v: 2, type: 'task', task: 'cells', isWhole: true, findings }];
      completeFrom(run, record);
      return cellsOf(fold([...records, record])).price;
    };
    expect(cellAfter([]).doubt).toBe('did_not_look');
    expect(cellAfter(blocks.search('x'))).toEqual({
      value: null,
      evidence: [],
      verdict: null,
      asOf: '2026-03-02T01:00:00Z',
    });
  });
});

describe('what the research is told', () => {
  const options = { date: '2026-03-02', economy: false, readAttachment: () => undefined };
  const columns = { price: 'As on https://example.com/prices', ceo: 'Who leads it' };

  it('has the address in a description in a user message, where it may be fetched', async () => {
    const { params } = await freezeJob({ prompt: 'Acme?', columns }, options);
    expect(JSON.stringify(params.messages)).toContain('https://example.com/prices');
    expect(JSON.stringify(params.messages)).not.toContain('Who leads it');
  });

  it.each([undefined, 'Be brief.', [{ type: 'text', text: 'Be brief.' }]])(
    'names only the columns that are left, and one date, with the system prompt %j',
    async (system) => {
      const job = await freezeJob({ prompt: 'Acme?', system, columns }, options);
      expect(asWritten(job).params).toMatchObject({
        system: system ?? '',
        messages: [{ role: 'user', content: [{ type: 'text', text: 'Acme?' }] }],
      });
      const sent = JSON.stringify(researchJob(job, columnsOf({ staff: 'How many' }), '2026-04-01').params);
      expect(sent).toMatch(/2026-04-01.*How many.*Acme\?.*How many/);
      expect(sent).not.toMatch(/2026-03-02|prices|leads/);
      expect(sent.includes('Be brief.')).toBe(system !== undefined);
    },
  );
});
