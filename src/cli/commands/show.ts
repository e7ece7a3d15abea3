import { locateOrNight } from '../../client/locate.js';
import type { RunDetails } from '../../core/job/result.js';
import { dollars, duration, excerpt, isBlank, plural, visibleJson } from '../../core/text.js';
import { promptTokens } from '../../core/usage.js';
import type { BatchHandle } from '../../index.js';
import { planIn, roundsOf } from '../../render/branches.js';
import type { Digest } from '../../render/digest.js';
import { answerIsOutput } from '../../render/markdown/answer.js';
import { estimated, isUnpriced, lostLine, moneyColumn } from '../../render/money.js';
import { describeNote } from '../../render/notes.js';
import type { Report } from '../../render/report.js';
import { inWords } from '../../render/words.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { attentionLines, changeLines, jobTable } from '../views/batch.js';
import { cellTable } from '../views/cells.js';
import { evidenceLines, sourceLines } from '../views/evidence.js';
import { statusOf } from '../views/overviews.js';
import { watchRun } from '../views/run.js';
import { table } from '../views/table.js';

export async function show(name: string, flags: { json?: boolean; follow?: boolean }): Promise<number> {
  const { id, kind, demo } = await locateOrNight(name);
  await withSession({ demo, standing: true }, async (longhaul): Promise<void> => {
    if (kind === 'run') {
      const handle = await longhaul.getRun(id);
      if (flags.follow && !(await handle.details()).result) await watchRun(handle);
      const details = await handle.details();
      if (flags.json) printJson(details);
      else print(sections(runSections(details)));
    } else {
      const handle = await longhaul.getBatch(id);
      if (flags.follow) await sayProgress(handle);
      const report = await handle.gather({ withCells: flags.json });
      const { digest } = report;
      if (flags.json) printJson(batchJson(report, digest));
      else print(sections(await batchSections(report, digest)));
    }
  });
  return EXIT.ok;
}

async function sayProgress(handle: BatchHandle): Promise<void> {
  let shown = -1;
  for await (const { done, jobs, spentUsd } of handle.progress()) {
    if (done !== shown) say(`${done}/${jobs} done · ${dollars(spentUsd)}`);
    shown = done;
  }
}

type Section = [heading: string, lines: (string | false | null | undefined)[]];

function sections(parts: Section[]): string {
  const filled = parts
    .map(([heading, lines]) => [heading, lines.filter(Boolean).join('\n')] as const)
    .filter(([, body]) => body);
  return filled
    .map(([heading, body]) => (heading ? `${heading}\n${body.replace(/^(?=.)/gm, '  ')}` : body))
    .join('\n\n');
}

/** Facts without a value are left out. */
function factTable(facts: (string | null | undefined)[][]): string {
  return table(facts.flatMap(([name, value]) => (name && value ? [[name, value]] : [])));
}

function runSections(details: RunDetails): Section[] {
  const { result, totals, cache, refusal, segments } = details;
  const { usage, lost } = totals;
  const facts = [
    ['run', details.id],
    ['job', details.title],
    ['status', statusOf(details)],
    ['model', details.model],
    ['started', `${details.startedAt}, and ran for ${duration(totals.elapsedMs)}`],
    ['cost', estimated(dollars(totals.costUsd), isUnpriced(result))],
    ['lost', lostLine(lost)],
    ['check', result?.check && `${dollars(result.check.costUsd)} of the cost, by ${result.check.model}`],
    [
      'usage',
      `${promptTokens(usage)} tokens in, ${usage.outputTokens} out, ${plural(usage.webSearchRequests, 'search', 'searches')}, ${plural(usage.webFetchRequests, 'fetch', 'fetches')}`,
    ],
    ['cache', `${Math.round(cache.hitRate * 100)}% hit rate, ${dollars(cache.savedUsd)} saved`],
    ['temporal', details.url],
  ];
  const pending = result?.status === 'needs_approval' ? result.pending : [];
  const plan = planIn(pending);
  const calls = segments.flatMap(({ number, queries, tools }) =>
    [...queries, ...tools.map(({ name, outcome }) => `tool: ${name} (${inWords(outcome)})`)].map((call) => [
      number,
      call,
    ]),
  );
  return [
    ['', [factTable(facts)]],
    ['Branches', branchTree(details)],
    ['Segments and attempts', [details.attempts.length > 0 && attemptTable(details)]],
    ['Calls', [table(calls)]],
    [
      'Failed searches and fetches',
      details.failedLookups.map(({ query, errorCode }) => `${query}: ${errorCode}`),
    ],
    ['Sources', sourceLines(result?.sources ?? details.sources)],
    ['Files', result?.files.map(({ name, bytes }) => `${excerpt(name, 200)} (${bytes} bytes)`) ?? []],
    ['Refused input', [refusal && JSON.stringify(refusal.input, withoutFileData, 2)]],
    ["The API's details of the refusal", [refusal && JSON.stringify(refusal.details, null, 2)]],
    ['Answer', [result?.status === 'completed' && !answerIsOutput(result) && result.answer]],
    [
      'Output',
      [result?.status === 'completed' && result.output !== undefined && visibleJson(result.output, 2)],
    ],
    [
      result && 'writeUp' in result ? 'Write-up (the run stopped before its answer)' : 'Unfinished text',
      [result && 'partial' in result && !isBlank(result.partial) && result.partial],
    ],
    ['Cells', [cellTable(result)]],
    ['Evidence', result ? evidenceLines(result) : []],
    plan
      ? [
          'The plan that waits for review',
          plan.map((question, index) => `${index + 1}. ${excerpt(question, 2000)}`),
        ]
      : ['Waiting for approval', pending.map(({ name, input }) => `${name} ${visibleJson(input)}`)],
    ['Decisions', details.decisions.map(decisionLine)],
    ['Warnings', result?.warnings ?? []],
    ['Error', [result?.status === 'failed' && result.error]],
    [
      'To continue',
      [
        details.advice,
        details.nextCommand,
        details.status === 'needs_approval' && `longhaul deny ${details.id}`,
      ],
    ],
  ];
}

function branchTree(details: RunDetails): string[] {
  const lines = roundsOf(details).flatMap(({ title, branches }, round, rounds) => {
    const [joint, indent] = round === rounds.length - 1 ? ['└─', '  '] : ['├─', '│ '];
    return [
      `${joint} ${title}`,
      ...branches.map(
        ({ id, question, status, costUsd }, index) =>
          `${indent} ${index === branches.length - 1 ? '└─' : '├─'} ${excerpt(question, 200)}  (${inWords(status)}, ${dollars(costUsd)}, ${id})`,
      ),
    ];
  });
  return lines.length > 0 ? [details.title, ...lines] : [];
}

function decisionLine({ approved, by, reason }: RunDetails['decisions'][number]): string {
  return `${approved ? 'approved' : 'denied'}${by ? ` by ${excerpt(by, 200)}` : ''}${reason ? `: ${excerpt(reason, 2000)}` : ''}`;
}

function attemptTable({ attempts, segments }: RunDetails): string {
  const money = moneyColumn(attempts.map(({ costUsd }) => costUsd));
  const rows = attempts.map(({ segment, startedAt, durationMs, outcome, error, costUsd, requestId }) => {
    const stored = outcome === 'stored' ? segments[segment - 1] : undefined;
    return [
      segment,
      startedAt.slice(11, 19),
      durationMs === null ? '' : duration(durationMs),
      stored?.stopReason ?? inWords(outcome),
      stored ? `${promptTokens(stored.usage)}/${stored.usage.outputTokens}` : '',
      money(costUsd),
      requestId ?? '',
      error ?? '',
    ];
  });
  return table([['#', 'UTC', 'TOOK', 'RESULT', 'IN/OUT', 'COST', 'REQUEST', ''], ...rows]);
}

function withoutFileData(key: string, value: unknown): unknown {
  return key === 'data' && typeof value === 'string' ? excerpt(value, 200) : value;
}

/** What `batch --json` prints, and the facts that `show` adds. */
function batchJson(report: Report, { verdicts, isCostEstimated }: Digest): object {
  const { id, title, status, startedAt, costUsd, budgetUsd, lost, counts, jobs, notes, nextCommand, url } =
    report;
  return {
    id,
    title,
    status,
    startedAt,
    costUsd,
    isCostEstimated,
    budgetUsd,
    lost,
    unfilledCells: report.unfilledCells,
    counts,
    verdicts,
    ...report.compared,
    jobs,
    notes,
    warnings: notes.map(describeNote),
    nextCommand,
    url,
  };
}

async function batchSections(report: Report, digest: Digest): Promise<Section[]> {
  const { id, title, status, startedAt, costUsd, budgetUsd, url } = report;
  const cost =
    estimated(dollars(costUsd), digest.isCostEstimated) +
    (budgetUsd === null ? ', with no budget' : ` of ${dollars(budgetUsd)}`);
  const facts = [
    ['batch', id],
    ['jobs', title],
    ['status', status],
    ['started', startedAt],
    ['cost', cost],
    ['lost', lostLine(report.lost)],
    ['claims', digest.support],
    [
      'check',
      digest.check.models.size > 0
        ? `${dollars(digest.check.costUsd)} of the cost, by ${[...digest.check.models].join(', ')}`
        : null,
    ],
    ['temporal', url],
  ];
  return [
    ['', [factTable(facts)]],
    ['Jobs', [jobTable(report)]],
    ['', changeLines(report, digest)],
    ['', await attentionLines(digest, report)],
    ['Warnings', report.notes.map(describeNote)],
    ['To continue', [report.nextCommand]],
  ];
}
