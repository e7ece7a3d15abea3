import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeOutputFolder } from '../../src/render/folder/output-folder.js';
import { blocks } from '../../src/testing/blocks.js';
import { CONTRADICTED, ordinaryJobs, reportJob, reportOf, written } from '../fixtures/reports.js';
import { scratchFile } from '../fixtures/scratch-files.js';

function folderWith(name = 'mine.txt', content = '') {
  const folder = dirname(scratchFile(name, content));
  return { folder, read: (path) => readFileSync(join(folder, path), 'utf8') };
}

describe('the output folder', () => {
  it("gives the quotes and verdicts in a job's file, and its variables in results.jsonl", async () => {
    const { folder, read } = folderWith();
    const writeUp = reportJob('b', { status: 'aborted', result: { writeUp: true } });
    await writeOutputFolder(
      reportOf([reportJob('a', { result: CONTRADICTED, job: { vars: { firm: 'Acme' } } }), writeUp]),
      folder,
    );
    expect(read('a.md')).toMatch(
      /\(contradicted\)[^]*## Evidence\n\n1 of 2 claims supported[^]*“Labels come first, and/,
    );
    expect(read('b.partial.md')).toMatch(/^> Unfinished \(aborted\)\. This is a write-up[^]*## Evidence/);
    expect(JSON.parse(read('results.jsonl').split('\n')[0])).toMatchObject({
      key: 'a',
      vars: { firm: 'Acme' },
      claims: { length: 2 },
    });
  });

  it('never overwrites a file that it moved aside', async () => {
    const { folder, read } = folderWith('j0.md', 'Mine');
    for (const status of ['refused', 'completed', 'refused'])
      await writeOutputFolder(reportOf([reportJob('j0', { status, text: 'Second night' })]), folder);
    expect([read('earlier/j0.md'), read('earlier/j0.2.md')]).toEqual(['Mine', 'Second night\n']);
  });

  it('holds no terminal escape in any file', async () => {
    const { folder, read } = folderWith();
    const hostile = 'a\x1b[31mb\x1b]0;title\x07c\x9b2Jd\u202ee';
    const result = written([blocks.text(hostile, [{ url: `kb://${hostile}`, title: hostile }])]);
    const jobs = [
      reportJob('a', { result, title: hostile }),
      reportJob('b', { status: 'aborted', text: hostile }),
    ];
    await writeOutputFolder(reportOf(jobs, { notes: [{ kind: 'text', text: hostile }] }), folder);
    for (const name of readdirSync(folder)) expect(read(name)).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
    expect(JSON.parse(read('results.jsonl').split('\n')[0]).answer).toBe(hostile);
  });

  it('keeps the last whole files, and no draft, when writing stops half way', async () => {
    const { folder, read } = folderWith();
    const report = reportOf(ordinaryJobs(2));
    await writeOutputFolder(report, folder);
    const contents = () =>
      readdirSync(folder).map((name) => [name, name !== '.longhaul.jsonl' && read(name)]);
    const before = contents();
    async function readJobs(visit) {
      await visit(ordinaryJobs(1)[0]);
      throw new Error('The store went away');
    }
    await expect(writeOutputFolder({ ...report, readJobs }, folder)).rejects.toThrow('went away');
    expect(contents()).toEqual(before);
  });

  it('moves long answers to further pages, which a smaller report removes', async () => {
    const { folder, read } = folderWith();
    const jobs = Array.from({ length: 23 }, (_, n) => reportJob(`j${n}`, { text: 'word '.repeat(120_000) }));
    await writeOutputFolder(reportOf(jobs), folder);
    expect(read('report.html')).toContain('href="report-pages/3.html#job-23"');
    expect(read('report-pages/3.html')).toContain('id="job-23"');
    await writeOutputFolder(reportOf(ordinaryJobs(1)), folder);
    expect(readdirSync(join(folder, 'report-pages'))).toEqual([]);
  });
});
