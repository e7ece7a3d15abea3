/** Each chat service takes only its own kind of body. Which service it is, is read from the webhook's URL. */

/** What a webhook has to say, before its receiver is known. */
export interface WebhookMessage {
  /** For people. The last line says where the report is. */
  lines: string[];
  /** For programs. */
  facts: Record<string, unknown>;
}

export interface WebhookRequest {
  url: string;
  body: object;
}

const DISCORD_CHARACTERS = 2000;
/** At three bytes a character, this is under the 32,000 bytes of Google Chat and the 28 KB of Teams. */
const CHAT_CHARACTERS = 8000;

export function webhookRequest(url: string, { lines, facts }: WebhookMessage): WebhookRequest {
  const address = new URL(url);
  const { hostname, pathname } = address;
  // With `/slack` after the token, Discord takes Slack's kind of body.
  if (
    /(^|\.)discord(app)?\.com$/.test(hostname) &&
    /^\/api(\/v\d+)?\/webhooks\/[^/]+\/[^/]+\/?$/.test(pathname)
  )
    return toDiscord(address, lines);
  if (hostname === 'chat.googleapis.com')
    return { url, body: { text: fitted(lines.map(withoutTags), CHAT_CHARACTERS).join('\n') } };
  if (/\.(powerplatform\.com|logic\.azure\.com)$/.test(hostname) && pathname.endsWith('/paths/invoke'))
    return { url, body: { ...summaryBody(lines, facts), ...teamsCard(lines) } };
  return { url, body: summaryBody(lines, facts) };
}

/** Slack shows `text`, and ignores the rest. */
function summaryBody(lines: string[], facts: object): object {
  const text = lines.join('\n').replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return { text, ...facts };
}

function toDiscord(address: URL, lines: string[]): WebhookRequest {
  // Without it, Discord reports success for a message that it has dropped.
  address.searchParams.set('wait', 'true');
  const escaped = lines.map((line) => line.replace(/[\\`*_~|<[\]]/g, '\\$&'));
  return {
    url: address.href,
    body: { content: fitted(escaped, DISCORD_CHARACTERS).join('\n'), allowed_mentions: { parse: [] } },
  };
}

/** A flow that posts to Teams needs the card. Any other flow on these hosts may read the fields beside it. */
function teamsCard(lines: string[]): object {
  const body = fitted(lines.map(withoutTags), CHAT_CHARACTERS).map((text) => ({
    type: 'TextBlock',
    text,
    wrap: true,
  }));
  const content = { type: 'AdaptiveCard', version: '1.4', body };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', content }],
  };
}

/** `<users/all>` would mention everyone, and `<address|text>` would be a link. */
function withoutTags(line: string): string {
  return line.replaceAll('<', '<\u200b');
}

/** Leaves out lines before the last one, which says where to read the rest. */
function fitted(lines: string[], characters: number): string[] {
  if (lines.join('\n').length <= characters) return lines;
  const shown = lines.map((line) => line.slice(0, characters / 2 - 2).toWellFormed());
  const ending = ['…', ...shown.splice(-1)];
  while ([...shown, ...ending].join('\n').length > characters) shown.pop();
  return [...shown, ...ending];
}
