// Makes the pictures of the README and docs/report.md from the demo. It needs Chromium on PATH.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import which from 'which';

const NIGHT = 'batch examples/companies.csv --file examples/companies.yaml --key company --check';

const PICTURES = [
  { file: 'checked-table.png', command: NIGHT, size: [1440, 760], click: 'td.doubt a' },
  { file: 'report.png', command: `${NIGHT} --again --since last`, size: [1320, 1280] },
  { file: 'checked-answer.png', command: 'run --check', size: [900, 900] },
];

const home = mkdtempSync(join(tmpdir(), 'longhaul-pictures-'));

function longhaul(...args) {
  const env = { PATH: process.env.PATH, HOME: home, LONGHAUL_HOME: home };
  const { status, stderr } = spawnSync(process.execPath, ['dist/cli/main.js', ...args], {
    env,
    encoding: 'utf8',
  });
  if (status !== 0) throw new Error(`longhaul ${args.join(' ')} failed:\n${stderr}`);
}

const browser = await chromium.launch({ executablePath: await which('chromium') });
try {
  for (const { file, command, size, click } of PICTURES) {
    const out = join(home, file);
    longhaul(...command.split(' '), '--demo', '--out', out);
    const page = await browser.newPage({
      viewport: { width: size[0], height: size[1] },
      deviceScaleFactor: 1.5,
    });
    await page.goto(pathToFileURL(join(out, 'report.html')).href);
    if (click) await page.click(click);
    await page.screenshot({ path: join('docs', file) });
  }
} finally {
  await browser.close();
  longhaul('down');
  rmSync(home, { recursive: true, force: true });
}
