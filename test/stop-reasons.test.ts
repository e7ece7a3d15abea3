import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { eventually } from './support/cli.js';
import { library, logged, temporal } from './support/library.js';
import { answer, call, pause } from './support/world.js';

const ran = [];
const note = {
  name: 'note',
  input_schema: { type: 'object' },
  run: (input) => (ran.push(input.tag), 'noted'),
};
const { run, longhaul } = await library({ tools: [note] });
const { text, search, pendingSearch, thinking, redactedThinking, toolUse } = blocks;
const cut = (...content) => ({ content, cut: true });
const typesOf = (message) => message.content.map(({ type }) => type);
const workflowStatus = async ({ id }) => (await temporal.workflow.getHandle(id).describe()).status.name;

describe('a finished turn', () => {
  it('has the text after the last tool as its answer, with cited spans joined and each source once', async () => {
    const [a, b] = ['a', 'b'].map((name) => ({ url: `https://example.com/${name}`, title: `Page ${name}` }));
    const content = [
      text('Let me search. '),
      search('q'),
      blocks.fetch(b.url, { title: b.title }),
      text('Rules '),
      text('changed', [a, b]),
      text(' in May.', [a]),
    ];
    const { result } = await run([{ content }]);
    expect(result).toMatchObject({
      status: 'completed',
      answer: 'Rules changed in May.',
      text: 'Let me search.\n\nRules changed in May.',
      sources: [a, b],
      stopReason: 'end_turn',
      stopSequence: null,
      segments: 1,
      continuations: 0,
      warnings: [],
    });
    expect(result.markdown).toBe(
      `Rules changed[[1]](<${a.url}>)[[2]](<${b.url}>) in May.[[1]](<${a.url}>)\n\n## Sources\n\n1. [Page a](<${a.url}>)\n2. [Page b](<${b.url}>)`,
    );
  });

  it('reports its stop sequence', async () => {
    const { result, bodies } = await run([answer('Done', { stopSequence: '</a>' })], {
      request: { stop_sequences: ['</a>'] },
    });
    expect(result).toMatchObject({ status: 'completed', answer: 'Done', stopSequence: '</a>' });
    expect(bodies[0].stop_sequences).toEqual(['</a>']);
  });

  it('warns when its stop sequence leaves the answer blank', async () => {
    const { result } = await run([answer('', { stopSequence: 'NONE' })]);
    expect(result).toMatchObject({ answer: '', warnings: [expect.stringContaining('answer is blank')] });
  });

  it('keeps an answer that came before the last tool call', async () => {
    const essay = 'A finding. '.repeat(100);
    const { result } = await run([{ content: [text(essay), search('check'), text('Confirmed.')] }]);
    expect(result.answer).toBe(`${essay.trim()}\n\nConfirmed.`);
    expect(result.notes).toEqual([{ kind: 'nothing_cited' }]);
    expect(result.markdown).toBe(`${essay.trim()}\n\nConfirmed.`);
  });

  it('is nudged once when its answer is blank', async () => {
    const { result, bodies } = await run([{ content: [text('Looking.'), search('q')] }, answer()]);
    expect(result).toMatchObject({ status: 'completed', answer: 'The answer.', segments: 2 });
    expect(bodies[1].messages.at(-1).role).toBe('user');
  });

  it('is truncated when the nudge brings nothing either', async () => {
    const { result } = await run([{ content: [] }]);
    expect(result).toMatchObject({ status: 'truncated', reason: 'empty_response', segments: 2, partial: '' });
  });

  it('logs one structured line', async () => {
    const { result } = await run([pause(), answer()]);
    const lines = () =>
      logged.filter(({ message, meta }) => message === 'Run ended' && meta.id === result.id);
    await eventually(() => expect(lines()).toHaveLength(1));
    expect(lines().map(({ meta }) => meta)).toMatchObject([
      {
        status: 'completed',
        stopReason: 'end_turn',
        continuations: 1,
        searches: 2,
        costUsd: result.costUsd,
        outputTokens: result.usage.outputTokens,
      },
    ]);
  });
});

describe('a pause', () => {
  it('goes back as the last message, with the same system and tools, and every segment is counted', async () => {
    const { result, bodies, bill } = await run([pause(), pause(), answer()]);
    expect(bodies[2].messages.map(({ role }) => role)).toEqual(['user', 'assistant']);
    expect(bodies[2].messages[1].content.at(-1).type).toBe('server_tool_use');
    expect([bodies[2].system, bodies[2].tools]).toEqual([bodies[0].system, bodies[0].tools]);
    expect(result).toMatchObject({ status: 'completed', segments: 3, continuations: 2, usage: bill() });
  });

  it('may fall in the middle of the answer', async () => {
    const { result } = await run([answer('First half, ', { stop: 'pause_turn' }), answer('second half.')]);
    expect(result.answer).toBe('First half, second half.');
  });

  it('after compaction is continued in the same way', async () => {
    const job = {
      request: {
        betas: ['compact-2026-01-12'],
        context_management: { edits: [{ type: 'compact_20260112' }] },
      },
    };
    const { result, bodies } = await run(
      [{ content: [blocks.compaction('So far')], stop: 'compaction' }, answer()],
      job,
    );
    expect(typesOf(bodies[1].messages.at(-1))).toEqual(['compaction']);
    expect(result.status).toBe('completed');
  });

  it('keeps signed and redacted thinking, and leaves out only empty text', async () => {
    const content = [
      thinking('one'),
      redactedThinking(),
      text(''),
      search('q'),
      thinking('two'),
      pendingSearch('more'),
    ];
    const { bodies } = await run([{ content, stop: 'pause_turn' }, answer()]);
    expect(typesOf(bodies[1].messages[1])).toEqual([
      'thinking',
      'redacted_thinking',
      'server_tool_use',
      'web_search_tool_result',
      'thinking',
      'server_tool_use',
    ]);
  });
});

describe('a client call', () => {
  it('beside an unanswered server call is answered with results only', async () => {
    const { result, bodies } = await run([{ content: [toolUse('note', {}), pendingSearch('q')] }, answer()]);
    expect(bodies[1].messages.slice(1).map(typesOf)).toEqual([
      ['tool_use', 'server_tool_use'],
      ['tool_result'],
    ]);
    expect(result.usage.webSearchRequests).toBe(1);
  });

  it('that is announced and not made ends the run loudly', async () => {
    const { result } = await run([answer('Hm.', { stop: 'tool_use' })]);
    expect(result).toMatchObject({
      status: 'truncated',
      reason: 'unknown_stop_reason',
      stopReason: 'tool_use',
    });
  });
});

describe('a cut', () => {
  it.each(['max_tokens', 'server_timeout'])(
    'by %s is continued by a message that quotes its tail, and joined without overlap',
    async (stop) => {
      const { result, bodies } = await run([
        answer('The rules apply to every regul', { stop }),
        answer('every regulated battery.'),
      ]);
      expect(bodies[1].messages.at(-1)).toMatchObject({
        role: 'user',
        content: [{ text: expect.stringContaining('to every regul<') }],
      });
      expect(result).toMatchObject({
        status: 'completed',
        answer: 'The rules apply to every regulated battery.',
      });
      expect(result.warnings).toEqual([expect.stringContaining(stop)]);
    },
  );

  it('that gets an empty continuation is asked for again, and never passes for a whole answer', async () => {
    const half = cut(text('First, the passport; second, the'));
    const fixed = await run([half, { content: [] }, answer(' label.')]);
    expect(fixed.result.answer).toBe('First, the passport; second, the label.');
    expect(fixed.bodies[2].messages.at(-1).content.at(-1).text).toContain('second, the</tail>');

    expect((await run([half, { content: [thinking('hm')] }])).result).toMatchObject({
      status: 'truncated',
      reason: 'empty_response',
      partial: 'First, the passport; second, the',
      segments: 3,
    });
  });

  it('whose continuation uses a tool keeps both parts', async () => {
    const [first, second] = ['Part one. '.repeat(100), 'Part two. '.repeat(40)];
    const { result } = await run([cut(text(first)), { content: [search('more'), text(second)] }]);
    expect(result.markdown).toBe(`${first.trim()}\n\n${second.trim()}`);
    expect(result.answer.trim()).toBe(result.markdown);

    const narration = await run([cut(text('Let me loo')), { content: [search('more'), text('Done.')] }]);
    expect(narration.result.markdown).toBe('Done.');
  });

  it('inside a surrogate pair is joined whole, and never sent broken', async () => {
    const { result } = await run([cut(text('A battery \ud83d')), answer('\udd0b.')]);
    expect(result.answer).toBe('A battery 🔋.');
  });

  it('runs none of its calls, whole or half', async () => {
    const tag = 'cut';
    const { result, bodies } = await run([
      cut(
        text('Saving. '),
        toolUse('note', { tag }),
        pendingSearch('q'),
        toolUse('note', { tag, body: 'x'.repeat(99) }),
      ),
      answer(),
    ]);
    expect(ran).not.toContain(tag);
    expect(typesOf(bodies[1].messages[1])).toEqual(['text']);
    expect(result).toMatchObject({ answer: 'The answer.', text: 'Saving.\n\nThe answer.' });
  });

  it('gives up on a call that is cut again and again', async () => {
    const { result } = await run(({ turn }) =>
      cut(text(`Try ${turn}.`), toolUse('note', { body: 'x'.repeat(99) })),
    );
    expect(result).toMatchObject({ status: 'truncated', reason: 'max_tokens', segments: 3 });
  });

  it('gives up after two in a row with nothing to keep', async () => {
    const { result } = await run([cut(thinking('a long thought'))]);
    expect(result).toMatchObject({ status: 'truncated', reason: 'max_tokens', segments: 2 });
  });

  it('ends the run under onMaxTokens: stop, with no answer', async () => {
    const { result } = await run([cut(text('Half an ans'))], { onMaxTokens: 'stop' });
    expect(result).toMatchObject({
      status: 'truncated',
      reason: 'max_tokens',
      partial: 'Half an ans',
      segments: 1,
    });
    expect(result).not.toHaveProperty('answer');
    expect(await workflowStatus(result)).toBe('COMPLETED');
  });
});

describe('a refusal', () => {
  it('is counted, has no text, runs no tool, and is never sent again', async () => {
    const stopDetails = { type: 'refusal', category: 'bio', explanation: 'Declined.' };
    const refusal = {
      content: [text('SECRET'), toolUse('note', { tag: 'refused' })],
      stop: 'refusal',
      stopDetails,
    };
    const { result, handle, job, requests, bill } = await run([refusal]);
    expect(result).toMatchObject({ status: 'refused', usage: bill(), segments: 1 });
    expect(JSON.stringify(result)).not.toContain('SECRET');
    expect(ran).not.toContain('refused');
    expect(await workflowStatus(result)).toBe('COMPLETED');

    await handle.resume();
    expect(await longhaul.run(job)).toEqual(result);
    expect(requests()).toHaveLength(1);
    expect((await handle.details()).refusal).toMatchObject({
      input: [{ role: 'user', content: [{ type: 'text', text: job.prompt }] }],
      details: stopDetails,
    });
  });
});

describe('other stops', () => {
  it.each([
    ['model_context_window_exceeded', 'context_window'],
    ['a_reason_from_next_year', 'unknown_stop_reason'],
  ])('%s keeps the text and the raw reason', async (stop, reason) => {
    const { result } = await run([answer('So far', { stop })]);
    expect(result).toMatchObject({
      status: 'truncated',
      reason,
      stopReason: stop,
      partial: 'So far',
      segments: 1,
    });
  });

  it('schema_enforcement_failed discards the response and sends the same request once more', async () => {
    const failed = {
      content: [text('Bad.'), toolUse('note', { tag: 'discarded' })],
      stop: 'schema_enforcement_failed',
    };
    const { result, bodies, bill } = await run([call('note', { tag: 'once' }), failed, answer()]);
    expect(bodies[2]).toEqual(bodies[1]);
    expect(result).toMatchObject({ status: 'completed', text: 'The answer.', segments: 3, usage: bill() });
    expect(ran.filter((tag) => ['once', 'discarded'].includes(tag))).toEqual(['once']);

    expect((await run([failed])).result).toMatchObject({
      status: 'truncated',
      reason: 'schema',
      segments: 2,
      partial: '',
    });
  });
});
