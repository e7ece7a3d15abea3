import { dollars, duration, excerpt } from '../../core/text.js';
import type { Overview } from '../../index.js';
import { table } from './table.js';

export function statusOf({
  status,
  reason,
  tasks,
}: {
  status: string;
  reason: string | null;
  tasks?: string;
}): string {
  if (tasks !== undefined) return `${status} (tasks ${tasks})`;
  return reason ? `${status} (${reason})` : status;
}

export function overviewTable(overviews: Overview[]): string {
  const rows = overviews.map((overview) => [
    overview.id,
    statusOf(overview),
    dollars(overview.costUsd),
    overview.continuations ?? 'batch',
    duration(Date.now() - Date.parse(overview.startedAt)),
    excerpt(overview.title, 48),
  ]);
  return table([['ID', 'STATUS', 'COST', 'CONTINUATIONS', 'AGE', 'JOB'], ...rows]);
}
