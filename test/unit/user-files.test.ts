import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { assertInputsStay } from '../../src/render/folder/inputs.js';
import { pointLatestAt } from '../../src/render/folder/latest.js';
import { describeNote } from '../../src/render/notes.js';
import { batchShownIn, writeOutputFolder } from '../../src/render/folder/output-folder.js';
import { SheetLayout } from '../../src/render/sheet/layout.js';
import { reportJob, reportOf } from '../fixtures/reports.js';
import { scratchFile } from '../fixtures/scratch-files.js';

function folderWith(files = {}) {
  const path = join(dirname(scratchFile('unused', '')), 'out');
  const at = (name) => join(path, name);
  const put = (name, content) => {
    fs.mkdirSync(dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content);
  };
  fs.mkdirSync(path);
  for (const [name, content] of Object.entries(files)) put(name, content);
  return {
    path,
    at,
    put,
    read: (name) => fs.readFileSync(at(name), 'utf8'),
    names: (inner = '') => fs.readdirSync(at(inner)),
    /** Writes a batch with these jobs, and returns what it says of the files in its way. */
    async write(jobs, { columns, ...report } = {}) {
      const full = jobs.map((job) =>
        typeof job === 'string' ? reportJob(job, { text: `About ${job}` }) : job,
      );
      const layout = new SheetLayout(false);
      for (const job of full) layout.add({ ...job, job: { columns } });
      const { moved } = await writeOutputFolder(reportOf(full, { layout, ...report }), path);
      return moved.map(describeNote);
    },
  };
}

const OURS = ['.longhaul.jsonl', 'report.html', 'results.csv', 'results.jsonl', 'results.xlsx'];

describe("the user's files in an output folder", () => {
  it('are kept where their names are needed, and left alone elsewhere', async () => {
    const mine = { 'README.md': 'Mine', 'a.partial.md': 'Notes', 'results.csv': 'x,y', 'other.md': 'Other' };
    const folder = folderWith({ ...mine, 'report-pages/1.html': 'A page' });
    expect(await folder.write(['README', 'a'])).toEqual([
      `Kept in ${folder.at('earlier')}, because Longhaul did not write them or they may have been edited: README.md, a.partial.md, report-pages/1.html, results.csv.`,
    ]);
    expect(
      ['README.md', 'a.partial.md', 'results.csv'].map((name) => folder.read(`earlier/${name}`)),
    ).toEqual(['Mine', 'Notes', 'x,y']);
    expect([folder.read('README.md'), folder.read('other.md')]).toEqual(['About README\n', 'Other']);
  });

  it('do not include what Longhaul wrote and nobody touched', async () => {
    const folder = folderWith();
    await folder.write([reportJob('a', { status: 'aborted' })]);
    expect(await folder.write(['a'], { id: 'second' })).toEqual([]);
    expect(folder.names()).toEqual([...OURS, 'a.md'].sort());
    expect(await batchShownIn(folder.path)).toBe('second');
  });

  it('include an edited sheet, whose cells can be taken over from the batch that wrote it', async () => {
    const folder = folderWith();
    const columns = { staff: 'How many' };
    for (const copy of ['results.xlsx', 'results.2.xlsx']) {
      await folder.write(['a'], { id: 'monday', columns });
      folder.put('results.xlsx', `Edited ${copy}`);
      expect((await folder.write(['a'], { id: 'tuesday', columns })).at(-1)).toBe(
        `To keep the cells that you changed: longhaul correct monday ${folder.at(`earlier/${copy}`)}`,
      );
      expect(folder.read(`earlier/${copy}`)).toBe(`Edited ${copy}`);
    }
  });

  it('include what a link leads to, and a file called latest', async () => {
    const folder = folderWith({ 'target.txt': 'Mine', latest: 'Also mine', 'night/x': '' });
    fs.symlinkSync(folder.at('target.txt'), folder.at('a.md'));
    await folder.write(['a']);
    await pointLatestAt(folder.at('night'));
    expect(['target.txt', 'earlier/a.md', 'earlier/latest'].map(folder.read)).toEqual([
      'Mine',
      'Mine',
      'Also mine',
    ]);
    expect(fs.readlinkSync(folder.at('latest'))).toBe('night');
  });

  it('cannot be reached from a list that names a file outside the folder', async () => {
    const entry = { name: '../unused', sha256: null, batch: 'b' };
    const folder = folderWith({ '.longhaul.jsonl': `${JSON.stringify(entry)}\n{"name":"cut sho` });
    expect(await folder.write(['a'])).toEqual([]);
    expect(fs.existsSync(folder.at('../unused'))).toBe(true);
  });
});

describe('what earlier writers left in an output folder', () => {
  it("is moved out from among a later batch's answers, but a single run's answer stays", async () => {
    const folder = folderWith();
    await folder.write(['run-1'], { kind: 'run', layout: undefined });
    const withFile = reportJob('3', { result: { files: [{ name: 'plot.png' }] } });
    await folder.write(['1', '2', withFile, reportJob('4', { status: 'aborted' })]);
    expect(await folder.write(['1', '2'], { id: 'second' })).toEqual([
      `Moved to ${folder.at('earlier')}, because they are earlier results: 3.md, files/3/plot.png, 4.partial.md.`,
    ]);
    expect(folder.names().filter((name) => name.endsWith('.md'))).toEqual(['1.md', '2.md', 'run-1.md']);
  });

  it('is cleared of the drafts and the lock of a killed writer, whose whole files are still known', async () => {
    const folder = folderWith();
    async function readJobs(visit) {
      await visit(reportJob('a', { text: 'First' }));
      throw new Error('Killed');
    }
    await expect(folder.write(['a', 'b'], { readJobs })).rejects.toThrow('Killed');
    folder.put(`.longhaul-${randomUUID()}.tmp`, 'Half');
    fs.mkdirSync(folder.at('.longhaul.lock'));
    fs.utimesSync(folder.at('.longhaul.lock'), 0, 0);
    expect(await folder.write(['a'])).toEqual([]);
    expect(folder.names()).toEqual([...OURS, 'a.md'].sort());
  });

  it('is not mistaken for an edit by a writer at the same moment', async () => {
    const folder = folderWith();
    const said = await Promise.all(['x', 'y', 'z'].map((text) => folder.write([reportJob('a', { text })])));
    expect(said).toEqual([[], [], []]);
  });

  it('is all kept, once, if 0.2.0 wrote it and it differs, because an edit would not show', async () => {
    const line = (key) =>
      JSON.stringify({ key, id: `old-1f.${key}`, status: 'completed', costUsd: 1, cells: {} });
    const folder = folderWith({
      'results.jsonl': ['1', '2', '3'].map(line).join('\n'),
      'results.xlsx': 'Old',
      '1.md': 'About 1\n',
      '2.md': 'Old',
      '3.md': 'Stale',
      'notes.md': 'Mine',
    });
    expect(await folder.write(['1', '2'])).toEqual([
      expect.stringMatching(/: 2\.md, results\.jsonl, results\.xlsx, 3\.md\.$/),
      expect.stringContaining(`longhaul correct old-1f ${folder.at('earlier/results.xlsx')}`),
    ]);
    expect(folder.names()).toEqual([...OURS, '1.md', '2.md', 'earlier', 'notes.md'].sort());
    expect(await folder.write(['1', '2'])).toEqual([]);
  });
});

describe('an input of the command', () => {
  it.each([
    ['acme.md', true],
    ['acme.partial.md', true],
    ['results.csv', true],
    ['old.md', true],
    ['changes.md', false],
    ['acme.pdf', false],
  ])('called %s clashes with the results: %s', async (name, clashes) => {
    const folder = folderWith();
    await folder.write(['old']);
    folder.put(name, 'Mine');
    fs.symlinkSync(folder.path, folder.at('../alias'));
    const check = assertInputsStay(folder.path, [folder.at(`../alias/${name}`)], {
      hasTable: true,
      keys: ['acme'],
    });
    if (clashes) await expect(check).rejects.toThrow(`${name} is an input of this command`);
    else await expect(check).resolves.toBeUndefined();
  });

  it('called results.csv clashes with a list only if the list has a table', async () => {
    const folder = folderWith({ 'results.csv': 'name' });
    const check = (hasTable) =>
      assertInputsStay(folder.path, [folder.at('results.csv')], { hasList: true, hasTable, keys: [] });
    await expect(check(true)).rejects.toThrow('results.csv is an input of this command');
    await expect(check(false)).resolves.toBeUndefined();
  });
});

it('holds in results.jsonl the whole of an input cell that the sheet cuts', async () => {
  const folder = folderWith();
  const long = 'word '.repeat(8000);
  await folder.write([
    reportJob('a', { job: { row: [['notes', long]] } }),
    reportJob('b', { details: { prompt: long } }),
  ]);
  expect(folder.read('results.csv').match(/the whole text is in results\.jsonl/g)).toHaveLength(2);
  const rows = folder
    .read('results.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line).row);
  expect(rows).toEqual([{ notes: long }, { id: 'b', prompt: long }]);
});
