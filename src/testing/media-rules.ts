import type { BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';
import { rejectIf } from './errors.js';

/** How each type begins in base64. */
const SIGNATURES = {
  'image/png': 'iVBORw0KGg',
  'image/jpeg': '/9j/',
  'image/gif': 'R0lGOD',
  'image/webp': 'UklGR',
};

interface Part {
  type: string;
  source?: { type?: string; media_type?: string; data?: string };
  content?: unknown;
}

/** The API looks at an image's bytes, and refuses one that is labelled as another type. */
export function checkImageTypes(messages: BetaMessageParam[]): void {
  const partsOf = ({ content }: { content?: unknown }): Part[] =>
    Array.isArray(content) ? (content as Part[]) : [];
  const parts = messages.flatMap(partsOf).flatMap((part) => [part, ...partsOf(part)]);
  for (const { type, source } of parts) {
    if (type !== 'image' || source?.type !== 'base64') continue;
    const { media_type: label = '', data = '' } = source;
    const [actual = label] = Object.entries(SIGNATURES).find(([, start]) => data.startsWith(start)) ?? [];
    rejectIf(!(label in SIGNATURES), `image.source.base64.media_type: ${label} is not supported`);
    rejectIf(actual !== label, `image.source.base64: Image does not match the provided media type ${label}`);
  }
}
