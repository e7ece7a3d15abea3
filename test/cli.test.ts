import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { describe, expect, inject, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { terminal } from './support/cli.js';
import { answer, call, costing, uniqueId } from './support/world.js';

const ESCAPE = '\u001b]0;owned\u0007\u001b[2J\u009b31m\r';

describe('longhaul run', () => {
  it('prints the cited answer alone on standard output, and progress, a summary and the link on standard error', async () => {
    const { cli, play } = await terminal();
    const source = { url: 'https://example.com/a', title: `Rules${ESCAPE}` };
    const { prompt } = play([
      { content: [blocks.text('Searching.'), blocks.search(`batteries${ESCAPE}`)], stop: 'pause_turn' },
      { content: [blocks.text(`They changed.${ESCAPE}`, [source])] },
    ]);
    const { code, stdout, stderr } = await cli(['run', prompt]);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^They changed\..*\[\[1\]\]\(<https:\/\/example.com\/a>\)\n\n## Sources\n\n1\. \[Rules.*\n$/,
    );
    expect(stderr).toMatch(/\| Searching\.\n {2}search: batteries.*\nsegment 1: pause_turn · \$0\.0/);
    expect(stderr).toMatch(
      /\nid=(\S+) status=completed stop_reason=end_turn continuations=1 input_tokens=\d+ output_tokens=\d+ searches=1 cost_usd=0\.\d+ elapsed=\S+\nhttp:\S+\/workflows\/\1\n$/,
    );
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]/u);
  });

  it('lets flags override a job file, prints an unfinished run only as JSON, and shows how to go on', async () => {
    const { cli, play, file } = await terminal();
    const { prompt, requests } = play([
      { error: 529, retryAfter: 0 },
      { content: [blocks.text('Half.'), blocks.search('q', { error: 'unavailable' })], stop: 'pause_turn' },
      answer(),
    ]);
    const job = file(
      'job.yaml',
      `prompt: "${prompt}"\nmodel: claude-opus-5-6\nlimits: { maxContinuations: 9, maxCostUsd: 2 }\n`,
    );
    const id = uniqueId('half');
    const args = [
      'run',
      '--file',
      job,
      '--id',
      id,
      '--model',
      'claude-haiku-4-5',
      '--max-continuations',
      '0',
    ];
    expect(await cli(args)).toMatchObject({
      code: 3,
      stdout: '',
      stderr: expect.stringContaining(`longhaul resume ${id} --max-continuations 2`),
    });
    expect(requests()[0].body).toMatchObject({
      model: 'claude-haiku-4-5',
      tools: [{ allowed_callers: ['direct'] }, { max_content_tokens: 25_000 }],
    });

    const stored = await cli([...args, '--json'], { ANTHROPIC_API_KEY: '' });
    expect([stored.code, Object.keys(stored.json()).sort()]).toEqual([
      3,
      'claims continuations costUsd elapsedMs files id lost notes partial partialMarkdown reason segments sources status stopReason stopSequence uncited usage warnings'.split(
        ' ',
      ),
    ]);
    expect((await cli(['ls'])).stdout).toMatch(
      new RegExp(`${id} +aborted \\(max_continuations\\) +\\$0\\.0\\d+ +0 `),
    );
    const { stdout } = await cli(['show', id]);
    for (const part of [
      '529 overloaded_error',
      'pause_turn',
      'search: q: unavailable',
      'Unfinished text\n  Half.',
      `longhaul resume ${id}`,
    ])
      expect(stdout).toContain(part);
    expect(await cli(['resume', id, '--max-continuations', '2'])).toMatchObject({
      code: 0,
      stdout: 'The answer.\n',
    });
  });

  it.each([
    [answer('No.', { stop: 'refusal' }), 4, 'status=refused'],
    [{ error: 401 }, 1, 'Check ANTHROPIC_API_KEY'],
  ])('exits by status for %j', async (step, code, message) => {
    const { cli, play } = await terminal();
    expect(await cli(['run', play([step]).prompt])).toMatchObject({
      code,
      stdout: '',
      stderr: expect.stringContaining(message),
    });
  });

  it('loads TypeScript tools, keeps their logging off standard output, and remembers them for `approve`', async () => {
    const { cli, play, file } = await terminal();
    const tools = file(
      'tools.ts',
      `const run = ({ to }: { to: string }): string => (console.log('noise'), 'sent to ' + to);\nexport default [{ name: 'send', input_schema: { type: 'object' }, run, durability: { approval: true } }];`,
    );
    // A terminal would hide the second address.
    const to = 'ops\u009b;other\u009c\u{e0041}';
    const { prompt, requests } = play([call('send', { to }), answer()]);
    const id = uniqueId('approval');
    expect(await cli(['run', prompt, '--tools', tools, '--id', id])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining(String.raw`approval: send {"to":"ops\u009b;other\u009c\udb40\udc41"}`),
    });
    expect(await cli(['approve', id])).toMatchObject({ code: 0, stdout: 'The answer.\n' });
    expect(requests()[1].body.messages.at(-1).content[0].content).toBe(`sent to ${to}`);
  });

  it('runs the demo on a server of its own, with no key, apart from real runs', async () => {
    const { cli, api } = await terminal({
      TEMPORAL_ADDRESS: '',
      TEMPORAL_CLI_PATH: inject('temporalCli'),
      ANTHROPIC_API_KEY: '',
    });
    try {
      const { code, stdout, stderr } = await cli(['run', '--demo', 'Any question']);
      expect([code, api.calls]).toEqual([0, []]);
      expect(stdout).toContain('made-up demo content');
      expect(stderr).toMatch(/pause_turn[^]*529[^]*status=completed/);
      expect([
        (await cli(['ls', '--json'])).json(),
        (await cli(['ls', '--demo', '--json'])).json().length,
      ]).toEqual([[], 1]);
    } finally {
      expect((await cli(['down'])).stdout).toContain('has stopped');
    }
  });
});

describe('bad input', () => {
  const job = (content) => (file) => ['run', '--file', file('job.yaml', content)];

  it.each([
    ['no key', () => ['run', 'Hi'], { ANTHROPIC_API_KEY: '' }, 'ANTHROPIC_API_KEY is not set'],
    [
      'a password in the base URL',
      () => ['run', 'Hi'],
      { ANTHROPIC_BASE_URL: 'http://me:pw@127.0.0.1:1' },
      'no user name or password',
    ],
    ['no prompt', () => ['run'], {}, 'Give a prompt'],
    ['an empty prompt', () => ['run', ' '], {}, 'prompt is empty'],
    ['an unquoted prompt', () => ['run', 'two', 'words'], {}, 'Put the prompt in quotes'],
    ['a duration without a unit', () => ['run', 'Hi', '--wall-budget', '90'], {}, '90s, 20m or 1h'],
    ['a negative cost', () => ['run', 'Hi', '--max-cost', '-1'], {}, 'above 0'],
    [
      'an unknown key',
      job('prompt: Hi\nmax_tokens: 5'),
      {},
      'job.yaml: unknown key "max_tokens" (did you mean "maxTokens"?)',
    ],
    [
      'a refused parameter',
      job('prompt: Hi\nrequest: { temperature: 0 }'),
      {},
      'request.temperature is refused',
    ],
    ['a missing tools module', () => ['run', 'Hi', '--tools', 'gone.js'], {}, 'Cannot load the tools module'],
    [
      'a tools module without its packages',
      (file) => ['run', 'Hi', '--tools', file('tools.js', "import 'absent';")],
      {},
      'npm install',
    ],
    ['a number in quotes', job('prompt: Hi\nmaxTokens: "16000"'), {}, 'without quotes'],
    ['an unknown id', () => ['show', 'nothing'], {}, 'There is no run or batch nothing'],
    [
      'an unknown namespace',
      () => ['run', 'Hi'],
      { TEMPORAL_NAMESPACE: 'nowhere' },
      'Cannot reach the namespace "nowhere"',
    ],
    [
      'an unreachable server',
      () => ['run', 'Hi'],
      async () => ({ TEMPORAL_ADDRESS: `127.0.0.1:${await getPort()}` }),
      'Cannot reach',
    ],
    [
      'no Temporal binary',
      () => ['run', 'Hi'],
      { TEMPORAL_ADDRESS: '', TEMPORAL_CLI_PATH: '/no/such/temporal' },
      'TEMPORAL_CLI_PATH',
    ],
  ])('%s gets one line, exit 2, and no request', async (_, argsWith, env, message) => {
    const { cli, file, api } = await terminal();
    const { code, stdout, stderr } = await cli(argsWith(file), typeof env === 'function' ? await env() : env);
    expect(stderr).toContain(message);
    expect([code, stdout, stderr.trim().split('\n').length, api.calls]).toEqual([2, '', 1, []]);
  });
});

describe('longhaul batch', () => {
  it('runs a spreadsheet through a template, and writes its folder', async () => {
    const { cli, play, file, cwd } = await terminal();
    const { prompt } = play((request) =>
      request.prompt.endsWith('Zürich') ? answer('Fine.', costing(0.25)) : { error: 400 },
    );
    const args = [
      'batch',
      file('cities.csv', '\ufeffID;City\r\nzh;Zürich\r\n;\r\nbe;Bern\r\n'),
      '--template',
      `${prompt} {{city}}`,
    ];

    const dry = await cli([...args, '--dry-run', '--max-cost', '2', '--budget', '3'], {
      ANTHROPIC_API_KEY: '',
    });
    expect(dry).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /2 jobs, all valid[^]*add up to \$4\.00[^]*Up to 2 jobs run at once[^]*2 requests could pass/,
      ),
    });

    const { code, stderr, json } = await cli([...args, '--out', 'out', '--json']);
    const { id } = json();
    expect([code, json().costUsd, json().counts]).toEqual([3, 0.25, { completed: 1, failed: 1 }]);
    for (const part of [
      'There is no --budget',
      `id=${id}.1-zh status=completed`,
      `id=${id}.2-be status=failed`,
      'Needs attention:\n  be: ',
    ])
      expect(stderr).toContain(part);
    expect(readdirSync(join(cwd, 'out'))).toEqual([
      '.longhaul.jsonl',
      'be.partial.md',
      'report.html',
      'results.csv',
      'results.jsonl',
      'results.xlsx',
      'zh.md',
    ]);
    const listing = await cli(['ls']);
    expect([listing.stdout.includes('.1-zh'), listing.stdout.includes('.2-be')]).toEqual([false, true]);
    expect(listing.stderr).toContain('Not shown: the completed jobs of batches');
    expect((await cli(['show', id, '--json'])).json()).toMatchObject({
      status: 'incomplete',
      jobs: [{ key: 'zh' }, { key: 'be' }],
    });
  });

  it('checks the whole file, and its folder, before it spends', async () => {
    const { cli, file, api } = await terminal();
    const bad = await cli(['batch', file('jobs.jsonl', '{"prompt":"Fine"}\n{"promt":"Typo"}\n')]);
    expect(bad).toMatchObject({ code: 2, stderr: expect.stringMatching(/line 2.*promt/) });
    const unwritable = await cli([
      'batch',
      file('jobs.txt', 'Fine'),
      '--out',
      join(file('a-file', ''), 'out'),
    ]);
    expect([unwritable.code, unwritable.stderr, api.calls]).toEqual([
      2,
      expect.stringContaining('Cannot write to'),
      [],
    ]);
  });
});
