// Peak memory of writing an output folder, in bytes: `node bench/report-memory.js JOBS`, after `npm run build`.
// The jobs are made up one at a time, as the store would hand them over, so only the report's own memory counts.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { NO_USAGE } from '../dist/core/usage.js';
import { toMarkdown } from '../dist/render/markdown.js';
import { exportReport } from '../dist/render/output-folder.js';
import { SheetLayout } from '../dist/render/sheet/layout.js';
import { meter } from './workers/meter.js';

const ANSWER_BYTES = 20_000;
const CLAIMS = 20;

function jobOf(entry) {
  const source = { url: `https://example.com/${entry.key}`, title: `Page ${entry.key}` };
  const passages = Array.from({ length: CLAIMS }, (_, n) => {
    const text = `Finding ${n} of **job ${entry.key}**: `
      .padEnd(ANSWER_BYTES / CLAIMS, 'some plain words ')
      .trim();
    const evidence = [{ ...source, quote: text.slice(0, 150) }];
    return { text, claims: [{ text: text.slice(-150), evidence, verdict: null, end: text.length }] };
  });
  const answer = passages.map(({ text }) => text).join('\n\n');
  const sources = [{ ...source, cited: true }];
  const lost = { attempts: 0, costUsd: 0, estimatedCostUsd: 0 };
  const totals = { segments: 1, continuations: 0, elapsedMs: 60_000, usage: NO_USAGE, lost };
  const result = {
    ...{ status: 'completed', answer, text: answer, sources, files: [], warnings: [] },
    markdown: toMarkdown(passages, sources),
    claims: passages.flatMap(({ claims }) => claims),
  };
  const details = {
    model: 'model',
    totals,
    result,
    segments: [],
    attempts: [],
    failedLookups: [],
    cache: { savedUsd: 0 },
  };
  return { ...entry, title: `Question ${entry.key}`, details };
}

const jobs = Array.from({ length: Number(process.argv[2] ?? 200) }, (_, n) => ({
  ...{ key: `${n + 1}`, id: `night.${n + 1}` },
  ...{ status: 'completed', reason: null, costUsd: 0.4 },
}));
const now = new Date().toISOString();
const layout = new SheetLayout(false);
layout.add({ key: '1', job: {} });
const report = {
  layout,
  ...{ id: 'night', kind: 'batch', title: 'night', status: 'completed', startedAt: now, generatedAt: now },
  ...{ budgetUsd: null, costUsd: 0.4 * jobs.length, warnings: [], jobs },
  lost: { attempts: 0, costUsd: 0, estimatedCostUsd: 0 },
  async *readJobs() {
    for (const entry of jobs) yield jobOf(entry);
  },
};

const folder = mkdtempSync(join(tmpdir(), 'longhaul-report-'));
await exportReport(report, folder).finally(() => rmSync(folder, { recursive: true }));
console.log(meter().peakRss);
