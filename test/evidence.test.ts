import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from 'vitest';
import { blocks } from '../src/testing/index.js';
import { BIN, terminal } from './support/cli.js';
import { answer } from './support/world.js';

const { fetch, search, text } = blocks;

describe('evidence', () => {
  it("of a batch's jobs reaches their files, the report and show", async () => {
    const { cli, play, file, cwd } = await terminal();
    const title = 'Annual report';
    const cited = play([
      {
        content: [
          fetch('https://example.com/acme', { title, text: 'Acme raised $12m in May.' }),
          fetch('https://example.com/other', { title, text: 'Other raised nothing.' }),
          text('Acme raised $120m.', [{ document: 1, title, quote: 'Acme raised $12m in May.' }]),
          text(' We knew.', [{ document: 0, title: 'notes.txt', quote: 'We heard in April.' }]),
        ],
      },
    ]);
    const blind = play([{ content: [search('q', { error: 'too_many_requests' }), text('From memory.')] }]);
    const jobs = file('jobs.json', [
      { id: 'acme', prompt: cited.prompt, attachments: [file('notes.txt', 'We heard in April.')] },
      { id: 'blind', prompt: blind.prompt },
    ]);
    const { json, stderr } = await cli(['batch', jobs, '--out', 'out', '--json']);
    const read = (name) => readFileSync(join(cwd, 'out', name), 'utf8');

    expect(stderr).toContain('blind: 1 lookup failed (too_many_requests)');
    expect(JSON.parse(read('results.jsonl').split('\n')[0])).toMatchObject({
      claims: [
        { evidence: [{ url: 'https://example.com/acme' }] },
        { evidence: [{ url: 'attachment:notes.txt' }] },
      ],
      sources: [{ cited: true }, { cited: true }, { url: 'https://example.com/other', cited: false }],
    });
    expect(read('acme.md')).toContain('“Acme raised \\$12m in May.”');
    expect(read('report.html')).toContain('>Acme raised $12m in May.<');
    const { stdout } = await cli(['show', json().jobs[0].id]);
    expect(stdout).toMatch(
      /consulted, not cited[^]*Evidence\n {2}1\. Acme raised \$120m\.\n +\[1\] "Acme raised \$12m in May\."/,
    );
  });
});

describe.skipIf(process.platform === 'win32')('a disk that fills', () => {
  it('fails the command, and leaves no half file in the output folder', async () => {
    const { cli, play, env, cwd } = await terminal();
    const { prompt } = play([answer('A long answer. '.repeat(10_000))]);
    const { id } = (await cli(['run', prompt, '--json'])).json();
    const limited = (...args) =>
      promisify(execFile)(
        'sh',
        ['-c', 'ulimit -f 50; exec "$@" > answer.md', 'sh', process.execPath, BIN, ...args],
        { env, cwd },
      );

    await expect(limited('run', prompt)).rejects.toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Standard output is incomplete'),
    });
    await expect(limited('report', id, '--out', 'out')).rejects.toMatchObject({
      stderr: expect.stringMatching(/Cannot write to .*out: EFBIG/),
    });
    expect(readdirSync(join(cwd, 'out'))).toEqual([]);
  });
});
