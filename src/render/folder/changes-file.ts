/** `changes.md`: what changed since the earlier batch, grouped by kind of change. */
import type { ChangeKind, Difference, Statement } from '../../core/job/changes.js';
import { labelOf, plural } from '../../core/text.js';
import { CHANGE_WORDS, changeCounts, changesLine, keyAndLabel, sinceLine } from '../changes.js';
import { passageUrl } from '../links.js';
import { inline, link } from '../markdown/answer.js';
import type { JobFile, Report } from '../report.js';
import type { ReportJob } from '../report-job.js';
import { Spool } from './spool.js';
import { whyUnfinished } from '../trouble.js';
import { capitalised } from '../words.js';
import { FILES } from './file-names.js';
import type { UserFolder } from './user-folder.js';

export class ChangesFile implements JobFile {
  readonly #parts: Map<ChangeKind, Spool>;
  /** Under a max age and a budget, most rows may be these, so they are only counted. */
  #notReached = 0;

  constructor(
    private readonly report: Report,
    private readonly folder: UserFolder,
  ) {
    this.#parts = new Map(
      Object.keys(CHANGE_WORDS).map((kind) => [kind as ChangeKind, new Spool(folder.path)]),
    );
  }

  async add(job: ReportJob, answerFile: string): Promise<void> {
    if (!job.comparison) return;
    if (job.lastAnswer && job.status === 'not_started') {
      this.#notReached += 1;
      return;
    }
    const { kind, summary, differences, since } = job.comparison;
    const name = inline(keyAndLabel({ key: job.key, label: labelOf(job) }));
    const linked = job.status === 'completed' ? link(name, encodeURIComponent(answerFile)) : name;
    const isOlder = since !== null && since !== this.report.compared?.since;
    const text =
      kind === 'changed'
        ? [
            `### ${linked}`,
            plain(summary) + (isOlder ? ` (Since ${inline(since)}.)` : ''),
            tableOf(differences),
            '',
          ].join('\n\n')
        : `- ${linked}${kind === 'unknown' ? `: ${plain(whyUnfinished(job) ?? summary)}` : ''}\n`;
    await this.#parts.get(kind)?.append(text);
  }

  finish(report: Report): Promise<void> {
    const counts = changeCounts(report);
    const left = report.compared?.left ?? [];
    return this.folder.stream(FILES.changes, async (append) => {
      await append(
        `# Changes in ${inline(report.title)}\n\n${changesLine(report) ?? ''}. ${inline(sinceLine(report))}\n\n`,
      );
      for (const [kind, part] of this.#parts) {
        if (counts[kind] === 0) continue;
        await append(`## ${capitalised(CHANGE_WORDS[kind])}\n\n`);
        for await (const text of part.read()) await append(text);
        if (kind === 'unknown' && this.#notReached > 0)
          await append(
            `- Not reached, and shown with the last answer: ${plural(this.#notReached, 'row')}.\n`,
          );
        if (kind !== 'changed') await append('\n');
      }
      if (left.length > 0)
        await append(`## Left the file\n\n${left.map((job) => `- ${inline(keyAndLabel(job))}\n`).join('')}`);
    });
  }

  async close(): Promise<void> {
    for (const part of this.#parts.values()) await part.remove();
  }
}

/** At the start of a line, text could also begin a heading or a list. */
function plain(text: string): string {
  return inline(text).replace(/^[#+=-]/, '\\$&');
}

function tableOf(differences: Difference[]): string {
  const cellOf = ({ text, evidence }: Statement): string =>
    [
      inline(text),
      ...evidence.map((each) => `“${inline(each.quote)}” (${link(inline(each.title), passageUrl(each))})`),
    ].join(' — ');
  const rows = differences.map(
    ({ column = 'answer', before, after }) => `| ${inline(column)} | ${cellOf(before)} | ${cellOf(after)} |`,
  );
  return ['| | Before | Now |', '|---|---|---|', ...rows].join('\n');
}
