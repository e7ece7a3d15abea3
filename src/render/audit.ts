import type { ColumnAudit } from '../core/job/audit.js';
import { plural } from '../core/text.js';

/** Such as "29 of 30 right; at least 85% of the column". */
export function describeAudit({ judged, right, lowerBound, notFound }: ColumnAudit): string {
  const parts = [judged > 0 ? `${right} of ${judged} right` : 'none judged'];
  // The bound has four places, and 0.29 * 100 is a little under 29.
  if (lowerBound !== null)
    parts.push(`at least ${Math.floor(Math.round(lowerBound * 10_000) / 100)}% of the column`);
  if (notFound > 0) parts.push(`${plural(notFound, 'known value')} not found`);
  return parts.join('; ');
}
