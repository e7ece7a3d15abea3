/** What `show` prints for a run. */
import { dollars, duration, excerpt, isBlank, plural, visibleJson } from '../../core/text.js';
import { promptTokens } from '../../core/usage.js';
import type { Source, RunDetails, RunResult } from '../../index.js';
import { planIn, roundsOf } from '../../render/branches.js';
import { answerIsOutput, labeller } from '../../render/markdown/answer.js';
import { estimated, isUnpriced, lostLine, moneyColumn } from '../../render/money.js';
import { claimsIn, pendingIn, supportOf, uncitedOf } from '../../render/support.js';
import { inWords } from '../../render/words.js';
import { cellTable } from './cells.js';
import { statusOf } from './overviews.js';
import { factTable, type Section } from './sections.js';
import { table } from './table.js';

export function runSections(details: RunDetails): Section[] {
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
  const pending = pendingIn(result);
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

function sourceLines(sources: (Source & { cited?: boolean })[]): string[] {
  return sources.map(
    ({ url, title, cited }, index) =>
      `${index + 1}. ${excerpt(title, 100)}  ${excerpt(url, 2000)}${cited === false ? '  (consulted, not cited)' : ''}`,
  );
}

function evidenceLines(result: RunResult): (string | undefined)[] {
  const labelOf = labeller(result.sources);
  const claims = claimsIn(result).flatMap(({ text, evidence, verdict, passage, note }, index) => [
    `${index + 1}. ${oneLine(text)}`,
    ...evidence.map((each) => `   ${labelOf(each)} "${oneLine(each.quote)}"`),
    verdict
      ? `   ${verdict}${passage ? ` by "${oneLine(passage)}"` : ''}${note ? `: ${oneLine(note)}` : ''}`
      : undefined,
  ]);
  const uncited = uncitedOf(result).map((sentence) => `Uncited: ${oneLine(sentence)}`);
  return [supportOf(result), ...claims, ...uncited];
}

function oneLine(text: string): string {
  return excerpt(text, text.length);
}
