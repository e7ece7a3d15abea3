import { LonghaulError, messageOf, rootOf } from '../core/errors.js';
import { FETCHABLE_HINT, isFetchable, redact, resolveSecret, type Secrets } from '../core/secrets.js';
import { excerpt } from '../core/text.js';
import { fetchWithProxy } from '../proxy.js';
import { type WebhookMessage, webhookRequest } from '../render/webhook/receivers.js';

const WEBHOOK_TIMEOUT_MS = 30_000;
const MOST_BYTES_READ = 16_000;
/** Shorter parts of a URL are words such as "webhooks", which a receiver's reason may need. */
const SHORTEST_TOKEN = 12;

export class WebhookError extends Error {
  constructor(
    message: string,
    readonly mayPass: boolean,
  ) {
    super(message);
  }
}

/** A webhook's URL is often its password, so no error quotes it. A repeat has the same `key`. */
export async function postWebhook(receiver: string, message: WebhookMessage, key: string): Promise<void> {
  const { url, body } = webhookRequest(receiver, message);
  const response = await fetchWithProxy(process.env)(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': key },
    body: JSON.stringify(body),
    redirect: 'manual',
    signal: AbortSignal.timeout(WEBHOOK_TIMEOUT_MS),
  }).catch((error: unknown) => {
    const why = withoutUrl(messageOf(rootOf(error)), url);
    throw new WebhookError(`The webhook could not be reached: ${why}`, true);
  });
  if (response.ok) return response.body?.cancel();

  const reason = excerpt(withoutUrl(await startOf(response).catch(() => ''), url), 300);
  const mayPass = response.status >= 500 || [408, 429].includes(response.status);
  throw new WebhookError(`The webhook answered ${response.status}${reason ? `: ${reason}` : '.'}`, mayPass);
}

async function startOf({ body }: Response): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length >= MOST_BYTES_READ) break;
  }
  return bytes.toString();
}

function withoutUrl(text: string, url: string): string {
  const { pathname, searchParams } = new URL(url);
  const tokens = [...pathname.split('/'), ...searchParams.values()];
  return redact(text, [url, pathname, ...tokens.filter(({ length }) => length >= SHORTEST_TOKEN)]);
}

export function webhookUrl(webhook: string, secrets: Secrets): string {
  const url = resolveSecret(webhook, secrets);
  if (isFetchable(url)) return url;
  throw new LonghaulError(`The webhook must be ${FETCHABLE_HINT}.`);
}
