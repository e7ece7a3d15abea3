import { expect, it } from 'vitest';
import { readBatchFile } from '../../src/jobs/files/batch-file.js';
import { csvHeader, csvLine } from '../../src/render/sheet/csv.js';
import { scratchFile } from '../fixtures/scratch-files.js';

it('writes names so that a spreadsheet keeps them as text, and reads them back as they were', async () => {
  const names = ['+Plus Ltd', '@home', '=SUM(A1)', '-Minus, Inc.', '＠Wide', '-5', "'+Quoted", "'t Zand"];
  const lines = names.map((name) => csvLine([{ value: name }, { value: 'https://example.com' }]));
  expect(lines.filter((line) => /^"?[=+\-@＠]/.test(line))).toEqual(['-5,https://example.com\r\n']);

  const file = scratchFile('list.csv', csvHeader(['name', 'url']) + lines.join(''));
  const jobs = await readBatchFile(file, { template: 'About {{name}}', key: 'name' });
  expect(jobs.map(({ id, vars }) => [id, vars.name])).toEqual(names.map((name) => [name, name]));
});
