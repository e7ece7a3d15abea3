/** What a webhook says to people, for any chat service. */
import { dollars, excerpt, plural } from '../../core/text.js';
import type { Attention } from '../attention.js';
import { changesLine } from '../changes.js';
import { type Digest, type JobSummary, nameOf } from '../digest.js';
import { estimated, lostLine } from '../money.js';
import { describeNote } from '../notes.js';
import { printable } from '../printable.js';
import type { Report } from '../report.js';
import { inWords } from '../words.js';

const MOST = { changes: 10, troubles: 5 };

export function chatLines(report: Report, digest: Digest, attention: Attention[]): string[] {
  const { id, kind, counts, costUsd, lost, page } = report;
  const troubled = attention.flat().length;
  const facts = [
    changesLine(report),
    kind === 'run'
      ? inWords(report.status)
      : Object.entries(counts)
          .map(([name, count]) => `${count} ${name}`)
          .join(', '),
    digest.support,
    kind === 'batch' && troubled > 0 && `${plural(troubled, 'job needs', 'jobs need')} attention`,
    estimated(dollars(costUsd), digest.isCostEstimated),
    lostLine(lost),
  ];
  const changes = digest.jobs.flatMap((job) =>
    job.change === 'changed' ? `${nameOf(job)}: ${job.changeSummary ?? ''}` : [],
  );
  const troubles = attention.map(
    ([first, ...others]) =>
      `${nameOf(first)}${others.length > 0 ? ` and ${others.length} more` : ''}: ${troubleText(first)}`,
  );
  return [
    `Longhaul ${kind} ${id}: ${facts.filter(Boolean).join('; ')}.`,
    ...listOf('Changed:', changes, MOST.changes),
    ...listOf('Needs attention:', [...report.notes.map(describeNote), ...troubles], MOST.troubles),
    `Report: ${page === undefined ? `longhaul report ${id}` : page}`,
  ];
}

function troubleText({ why, calls, disputes: [worst] }: JobSummary): string {
  const claim = worst ? [`"${excerpt(worst.text, 90)}" The source: "${excerpt(worst.quote, 90)}"`] : [];
  return [why, ...calls, ...claim].join(' ');
}

function listOf(heading: string, lines: string[], most: number): string[] {
  if (lines.length === 0) return [];
  const shown = lines.slice(0, most).map((line) => `• ${inert(excerpt(line, 300))}`);
  return [heading, ...shown, ...(lines.length > most ? [`• and ${lines.length - most} more`] : [])];
}

/** Chat services turn bare addresses into links, and @names into mentions. A zero-width space inside stops both. */
function inert(text: string): string {
  return printable(text).replace(/[@#](?=\S)|[.:](?=[\p{L}/])|\](?=\()/gu, '$&\u200b');
}
