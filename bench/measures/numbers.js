// What code alone stops, when the checker approves every claim and quotes a real line of its page.
import { statedNumbers } from '../../dist/evidence/numbers/rule.js';
import { judge } from '../../dist/tasks/check/judge.js';
import { readLabelled } from '../../scripts/live/labelled.js';
import { atLeast, atMost, table } from '../markdown.js';

const percent = (share) => `${(share * 100).toFixed(1)}%`;

export function numbers({ claimsFile }) {
  const title = 'The number rule';
  if (!claimsFile) return { title, body: 'Skipped: it needs `--claims FILE`.', targets: [] };
  const claims = readLabelled(claimsFile).filter(
    ({ claim }) => /\d/.test(claim) || statedNumbers(claim).length > 0,
  );
  const [supported, others] = [true, false].map((wanted) => {
    const all = claims.filter(({ isSupported }) => isSupported === wanted);
    const stopped = all.filter(isStopped).length;
    return { all: all.length, stopped, share: stopped / all.length };
  });
  const row = (name, { all, stopped, share }) => [name, all, stopped, percent(share)];
  return {
    title,
    body: table(
      ['Claims that hold a number', 'All', 'Stopped', 'Share'],
      [row('Not supported, or only in part', others), row('Supported', supported)],
    ),
    targets: [
      atLeast('Unsupported claims that the number rule stops', others.share, 0.4, percent),
      atMost('Supported claims that the number rule stops', supported.share, 0.06, percent),
    ],
  };
}

function isStopped({ claim, page: text }) {
  const quote = text.split('\n').reduce((longest, line) => (line.length > longest.length ? line : longest));
  const said = [{ claim: 1, verdict: 'supported', quote }];
  const pages = [{ url: 'https://example.com/page', title: '', text }];
  return judge({ claim, said, pages, unread: [], isWhole: () => true }).verdict !== 'supported';
}
