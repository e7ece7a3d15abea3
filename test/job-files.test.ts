import { truncateSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LonghaulError } from '../src/core/errors.js';
import { readJobFile } from '../src/jobs/files/job-file.js';
import { scratchFile } from './fixtures/scratch-files.js';

const read = (content, name = 'job.yaml') => readJobFile(scratchFile(name, content));

describe('a job file', () => {
  it.each([
    ['YAML', 'prompt: Zürich\nlimits: { maxCostUsd: 2.5 }\n'],
    ['YAML with a BOM and CRLF', '\uFEFFprompt: Zürich\r\nlimits:\r\n  maxCostUsd: 2.5\r\n'],
    ['YAML between document marks', '---\nprompt: Zürich\nlimits: { maxCostUsd: 2.5 }\n---\n'],
    ['YAML with comments', 'prompt: Zürich  # where\nlimits:\n  maxCostUsd: 2.5 #dollars\n'],
    [
      'JSON indented with tabs',
      '{\n\t"prompt": "Z\\u00fcrich",\n\t"limits": {\n\t\t"maxCostUsd": 2.5\n\t}\n}',
    ],
  ])('is read from %s', async (_, content) => {
    expect(await read(content)).toEqual({ prompt: 'Zürich', limits: { maxCostUsd: 2.5 } });
  });

  it('may leave the prompt to the command line', async () => {
    expect(await read('model: claude-haiku-4-5')).toEqual({ model: 'claude-haiku-4-5' });
  });

  it('names its attachments relative to itself', async () => {
    const path = scratchFile('job.yaml', 'attachments: [notes/a.txt]');
    expect(await readJobFile(path)).toEqual({ attachments: [join(dirname(path), 'notes', 'a.txt')] });
  });

  it('keeps a # in quoted and block text, and numbers outside the text of a job', async () => {
    const job = await read('prompt: "Who is #1?"\nsystem: |\n  Be #1: brief\noutputSchema: { id: 007 }');
    expect(job).toEqual({ prompt: 'Who is #1?', system: 'Be #1: brief\n', outputSchema: { id: 7 } });
  });

  it.each([
    [
      'a # that would cut the prompt',
      'model: m\nprompt: Who is #1 in sales?',
      /line 2: .*drop "#1 in sales\?"/,
    ],
    ['a # in the middle of a sentence', 'prompt: Find the # of cars', /line 1: .*drop "# of cars"/],
    ['an unquoted colon', 'model: m\nprompt: Compare: a and b', /line 2: .*second ":"/],
    ['a placeholder at the start', 'prompt: {{city}} news', /line 1: .*quotes/],
    ['a placeholder alone', 'prompt: {{city}}', /line 1: .*braces/],
    ['a word that YAML takes for a tag', 'prompt: !urgent news', /line 1: .*"!"/],
    ['a word that YAML takes for an alias', 'prompt: *news*', /line 1: .*quotes/],
    ['a repeated key', 'prompt: a\nmodel: m\nprompt: b', /line 3: the key "prompt" appears twice/],
    ['a repeated key in JSON', '{"prompt": "a",\n"prompt": "b"}', /line 2: .*twice/],
    ['a tab as indentation', 'limits:\n\tmaxCostUsd: 1', /line 2: .*tab/],
    ['curly quotes', 'model: “claude-haiku-4-5”', /line 1: curly quotes/],
    ['curly quotes in JSON', '{\n“prompt”: “a”}', /line 2: curly quotes/],
    ['two documents', 'prompt: a\n---\nprompt: b', /line 2: a second YAML document/],
    ['an alias inside its own anchor', 'request: &a\n  metadata: *a', /line 2: .*refers to itself/],
    ['endless nesting', '['.repeat(5000), /nested more than 100 deep/],
    ['a list of jobs', '- a\n- b', /longhaul batch/],
    ['bare text', 'What is new?', /a job's keys/],
    ['nothing but comments', '# later\n', /is empty/],
    ['Latin-1 text', Buffer.from('prompt: Zürich', 'latin1'), /Save it as UTF-8/],
    ['UTF-16 text', Buffer.from('prompt: a', 'utf16le'), /Save it as UTF-8/],
  ])('is refused for %s', async (_, content, message) => {
    const error = await read(content).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(LonghaulError);
    expect(error.message).toMatch(message);
  });

  it('is refused when its aliases multiply', async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`);
    await expect(read(['k0: &a0 [x]', ...levels].join('\n'))).rejects.toThrow(/alias/);
  });

  it('is refused when it is missing, a folder or too large', async () => {
    const path = scratchFile('job.yaml', '');
    truncateSync(path, 20_000_001);
    await expect(readJobFile(path)).rejects.toThrow(/limit of 20 MB/);
    await expect(readJobFile(`${path}.gone`)).rejects.toThrow(/no such file/);
    await expect(readJobFile(dirname(path))).rejects.toThrow(/not a file/);
  });
});
