/** A found list as the text of an answer, so that it is printed, checked and asked about like any other. */
import type { CitedText, Claim } from '../../core/job/claims.js';
import { describeSearch, type StoredList } from '../../core/job/list.js';
import { escapeMarkdown, excerpt } from '../../core/text.js';
import { listOf } from '../deep/ending.js';

export function listText(
  items: { name: string; claims: Claim[] }[],
  rest: Omit<StoredList, 'items'>,
): CitedText[] {
  const body: CitedText = { text: '', claims: [] };
  for (const { name, claims } of items) {
    body.text += `- **${escapeMarkdown(name)}**:`;
    for (const claim of claims) {
      const text = excerpt(claim.text, claim.text.length);
      body.text += ` ${text}`;
      body.claims.push({ ...claim, text, end: body.text.length });
    }
    body.text += '\n';
  }
  const unsure = rest.unsure.map(({ name, reason }) => `${name}: ${reason}`);
  return [{ text: describeSearch({ ...rest, items }), claims: [] }, body, ...listOf('Unsure', unsure)];
}
