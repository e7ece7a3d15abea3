import type { RunsLink } from '../queries/runs-link.js';
import { needsAttention } from './attention.js';
import type { Digest } from './digest.js';
import { webUrl } from './links.js';

/** The Temporal UI's list of a batch's runs that need attention. If not all fit in a link, it has the most urgent. */
export async function attentionLink(
  report: { id: string; linkToRuns?(ids: string[]): Promise<RunsLink | null> },
  { jobs }: Digest,
): Promise<{ url: string; text: string } | undefined> {
  const started = needsAttention(jobs)
    .flat()
    .filter(({ status }) => status !== 'not_started');
  const link = await report.linkToRuns?.(started.map(({ id }) => id));
  if (!link || !webUrl(link.url)) return undefined;
  const { url, listed, unlisted } = link;
  const runs = unlisted > 0 ? `The first ${listed} of these runs` : listed === 1 ? 'This run' : 'These runs';
  return { url, text: `${runs} in Temporal` };
}
