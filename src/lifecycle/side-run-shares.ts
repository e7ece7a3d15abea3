/** How a run's money is shared among its side runs, and how many of them run at once. */
import type { FrozenJob } from '../core/job/job.js';
import type { Note } from '../core/job/notes.js';
import { leftOf, spentBy } from '../core/job/totals.js';
import type { RunState } from '../core/log/run-state.js';
import type { PlannedJob, Round } from '../core/pool/protocol.js';
import { SHARE_RULES } from '../core/pool/shares.js';
import { MULTIPLIERS, type Prices, ratesFor } from '../core/prices.js';
import { CHARACTERS_PER_TOKEN, toUsd } from '../core/usage.js';
import { leastMicrosFor, worstCaseOfRead } from '../jobs/page-reads.js';
import { mapInOrder } from '../queries/reader.js';
import { detailsOfBranch } from '../queries/workflow-pages.js';
import type { Store } from '../store/store.js';
import type { Side, SideTask, TaskContext } from '../tasks/task.js';

/** An economy run uses no slot while it waits, and each wait can take an hour. So many more run at once. */
const AT_ONCE = { direct: 4, economy: 200 };

/** A fetched page has about this many tokens. */
const PAGE_TOKENS = 25_000;

/** A side run that reads a PDF gets money for one request, so each retry starts it again. */
const MOST_TURNS = 3;

/** The `open` side runs as jobs for the pool, each with its part of what the run's limits leave. */
export function shareOut(
  task: SideTask<unknown, unknown>,
  context: TaskContext<unknown>,
  open: Side<unknown>[],
  prices: Prices,
): Pick<Round, 'jobs' | 'budgetMicros'> & { concurrency: number } {
  const { run } = context;
  const left = leftOf(run, context.terms.limits);
  const budgetMicros = task.budgetMicros?.(context) ?? (left.tokens > 0 ? left.micros : 0);
  const { economy } = context.terms;
  const concurrency = economy ? atOnceWithin(budgetMicros, open, prices) : AT_ONCE.direct;
  // No side run may take what the others need.
  const most = task.sharesEvenly
    ? budgetMicros
    : Math.floor(budgetMicros / Math.min(open.length, Math.max(concurrency, 2 * AT_ONCE.direct)));
  const jobs = open.map(({ id, run: side, wasTried }, index): PlannedJob => {
    const spentMicros = spentBy(side).micros;
    const share = task.sharesEvenly && 1 / (open.length - index);
    const leastMicros = leastMicrosFor(side, economy, prices) || undefined;
    // The pool holds a side run's whole limit while it runs, so the reads in flight never pass the budget together.
    const worstCase = side.conversation.openMessageBatch ? undefined : worstCaseOfRead(side, economy, prices);
    return {
      index,
      id,
      label: run.execution?.preview ? side.job.title : task.name,
      details: detailsOfBranch(run, id),
      spentMicros,
      limitMicros: spentMicros + (worstCase?.micros ?? Math.max(1, most)),
      leastMicros,
      // The last of the money goes to a read only if it covers an average one. After a few PDFs it does not.
      isOnlyTasks: worstCase === undefined,
      isSecondTurn: wasTried || undefined,
      wasInterrupted: side.conversation.openMessageBatch && true,
      share,
    };
  });
  return { jobs, concurrency, budgetMicros };
}

/** Each side run can pass its share by one request, so no more run at once than the money has requests for. */
function atOnceWithin(budgetMicros: number, sides: Side<unknown>[], prices: Prices): number {
  const dearest = Math.max(1, ...sides.map(({ run }) => costlyRequestOf(run.job, prices)));
  return Math.max(AT_ONCE.direct, Math.min(AT_ONCE.economy, Math.floor(budgetMicros / dearest)));
}

function costlyRequestOf({ params }: FrozenJob, prices: Prices): number {
  const tools = (params.tools ?? []).map((tool) => ('name' in tool ? tool.name : tool.type));
  if (tools.some((name) => name !== 'web_fetch')) return SHARE_RULES.requestMicros;
  const prompt = JSON.stringify(params).length / CHARACTERS_PER_TOKEN + tools.length * PAGE_TOKENS;
  const { input, output } = ratesFor(params.model, prompt, prices);
  return (prompt * input + params.max_tokens * output) * MULTIPLIERS.batch;
}

/**
 * Whether a read of a PDF may be started again, because its request broke off or it needs a more expensive model. The
 * pool decides whether there is money for that.
 */
export function getsAnotherTurn({ id, run }: Side<unknown>, tried: string[]): boolean {
  if (!run.job.expectsPdf || run.result?.overview.reason !== 'max_cost') return false;
  return tried.filter((each) => each === id).length < MOST_TURNS;
}

/** A note for a run that is ending, if it left sources unread because it could not pay for the longest possible PDF. */
export async function unreadPdfNotes(
  { store, prices }: { store: Store; prices: Prices },
  run: RunState,
): Promise<Note[]> {
  const { execution, sideRuns } = run;
  if (!execution) return [];
  const unfinished = sideRuns
    .missing(execution.tasks)
    .flatMap((wanted) => sideRuns.of(wanted))
    .filter(({ spend }) => spend === undefined || spend.status === 'aborted');
  const left = leftOf(run, execution.limits);
  const needs = await mapInOrder(unfinished, async ({ id }) => {
    const side = await store.readRunIfIntact(id);
    // A damaged side run must not keep the result from being stored. `closeTasks` reports it.
    if (!side?.header) return 0;
    // With nothing left, a web page is unread for the usual reason.
    const isForPdf = side.job.expectsPdf ?? (left.micros > 0 && left.tokens > 0);
    return isForPdf ? (worstCaseOfRead(side, execution.economy, prices)?.micros ?? 0) : 0;
  });
  const unmet = needs.filter((micros) => micros > left.micros);
  const neededUsd = toUsd(unmet.reduce((sum, micros) => sum + micros, 0));
  return unmet.length > 0 ? [{ kind: 'pdfs_unread', count: unmet.length, neededUsd }] : [];
}
