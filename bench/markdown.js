// How figures are shown.
import { readFile } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { pathOf } from './lab.js';
import { median } from './sampling.js';

/**
 * @typedef {{ measure: string, target: string, measured: string, isMet: boolean }} Target
 * @typedef {{ title: string, body: string, targets: Target[] }} Section
 */

export const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });
export const count = (value) => value.toLocaleString('en');
export const times = (ratio) => `${ratio.toFixed(2)}x`;
export const duration = (ms) => (ms < 1000 ? `${figure(ms)} ms` : `${figure(ms / 1000)} s`);
export const size = (bytes) => (bytes < 1e6 ? `${figure(bytes / 1e3)} KB` : `${figure(bytes / 1e6)} MB`);

/** The median, then the range. */
export const spread = (values, show) =>
  `${show(median(values))} (${show(Math.min(...values))} to ${show(Math.max(...values))})`;

export function table(header, rows) {
  const cell = (value) => String(value).replaceAll('|', '\\|').replaceAll(/\s+/g, ' ');
  const line = (cells) => `| ${cells.map(cell).join(' | ')} |`;
  return [line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n');
}

/** @returns {Target} */
export const atMost = (measure, value, limit, show) => ({
  measure,
  target: `at most ${show(limit)}`,
  measured: show(value),
  isMet: value <= limit,
});

/** @returns {Target} */
export const atLeast = (measure, value, limit, show) => ({
  measure,
  target: `at least ${show(limit)}`,
  measured: show(value),
  isMet: value >= limit,
});

export function targetsTable(targets) {
  return table(
    ['Measure', 'Target', 'Measured', 'Result'],
    targets.map(({ measure, target, measured, isMet }) => [
      measure,
      target,
      measured,
      isMet ? 'met' : '**missed**',
    ]),
  );
}

export async function conditions(lab) {
  const { serverVersion } = await lab.temporal.workflowService.getSystemInfo({});
  const rows = [
    [
      'Command',
      `\`${['npm run bench', ...(process.argv[2] ? ['--'] : []), ...process.argv.slice(2)].join(' ')}\``,
    ],
    [
      'Hardware',
      `${availableParallelism()} cores of ${cpus()[0].model}, ${figure(totalmem() / 2 ** 30)} GiB`,
    ],
    ['Runtime', `Node ${process.versions.node} on ${process.platform} ${process.arch}`],
    ['Temporal server', `${serverVersion}, embedded`],
    ['Longhaul, bare and plain loop', await versions('..', ['@temporalio/worker', '@anthropic-ai/sdk'])],
    [
      'AI SDK on Temporal',
      await versions('peer', ['@temporalio/vercel-ai-sdk', '@temporalio/worker', 'ai', '@ai-sdk/anthropic']),
    ],
  ];
  const caveat = lab.quick || lab.profileFolder ? '\n\nQuick or profiled: do not quote these figures.' : '';
  return `### Conditions\n\n${table(['Item', 'Value'], rows)}${caveat}`;
}

async function versions(folder, names) {
  const { packages } = JSON.parse(await readFile(pathOf(`${folder}/package-lock.json`), 'utf8'));
  return names.map((name) => `\`${name}\` ${packages[`node_modules/${name}`].version}`).join(', ');
}
