import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { postWebhook } from '../../src/lifecycle/post-webhook.js';
import { webhookRequest } from '../../src/render/webhook/receivers.js';
import { webhookMessage } from '../../src/render/webhook/message.js';
import { digestOf, reportJob, reportOf } from '../fixtures/reports.js';

// These addresses are only given to a pure function. Nothing is sent to them.
const SLACK = 'https://hooks.slack.com/services/T0/B0/x';
const DISCORD = 'https://discord.com/api/webhooks/1/token';
const GOOGLE = 'https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t';
const TEAMS =
  'https://a.b.environment.api.powerplatform.com:443/powerautomate/x/triggers/manual/paths/invoke?sig=s';

async function messageWith(error, jobs = 1) {
  const failed = (_, n) => reportJob(`j${n}`, { status: 'failed', result: { error: `${n} ${error}` } });
  const report = reportOf(Array.from({ length: jobs }, failed), { page: '/out/report.html' });
  return webhookMessage(report, await digestOf(report));
}

describe('the body of a webhook', () => {
  const hostile = '<users/all> <!channel> @everyone [click](https://evil.example) R&D';

  it.each([
    SLACK,
    `${DISCORD}/slack`,
    'https://example.com/hook',
    'https://discord.com.example.org/api/webhooks/1/t',
  ])('is the whole summary for %s', async (url) => {
    const request = webhookRequest(url, await messageWith(hostile));
    expect(request).toMatchObject({ url, body: { report: '/out/report.html', attention: [{ key: 'j0' }] } });
    expect(request.body.text).toContain('&lt;!channel&gt; @\u200beveryone [click]\u200b(');
  });

  it.each([DISCORD, 'https://ptb.discordapp.com/api/v10/webhooks/1/token?thread_id=2'])(
    'is content without pings for %s',
    async (address) => {
      const { url, body } = webhookRequest(address, await messageWith(hostile));
      expect(url).toBe(`${address}${address.includes('?') ? '&' : '?'}wait=true`);
      expect(body).toEqual({
        content: expect.stringMatching(/\\\[click\\\].* R&D/),
        allowed_mentions: { parse: [] },
      });
    },
  );

  it("fits Discord's 2,000 characters, and still says where the report is", async () => {
    const { content } = webhookRequest(DISCORD, await messageWith('*😀'.repeat(200), 9)).body;
    expect(content.length).toBeLessThanOrEqual(2000);
    expect(content).toMatch(/^Longhaul batch[^]*j0[^]*\n…\nReport: \/out\/report\.html$/);
    expect(content.isWellFormed()).toBe(true);
  });

  it('is text alone for Google Chat', async () => {
    expect(webhookRequest(GOOGLE, await messageWith(hostile))).toEqual({
      url: GOOGLE,
      body: { text: expect.stringMatching(/<\u200busers\/all>.* R&D/) },
    });
  });

  it.each([TEAMS, 'https://prod-1.westus.logic.azure.com/workflows/1/triggers/manual/paths/invoke?sig=s'])(
    'is an Adaptive Card for %s',
    async (url) => {
      const message = await messageWith(hostile);
      const { type, attachments } = webhookRequest(url, message).body;
      expect([type, attachments.length]).toEqual(['message', 1]);
      expect(attachments[0].contentType).toBe('application/vnd.microsoft.card.adaptive');
      expect(attachments[0].content).toMatchObject({
        type: 'AdaptiveCard',
        body: message.lines.map((line) => ({ type: 'TextBlock', text: line.replaceAll('<', '<\u200b') })),
      });
    },
  );
});

describe('a webhook that is refused', () => {
  async function refusedWith(status, answer) {
    const server = createServer((request, response) => answer(response.writeHead(status), request.url));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const url = `http://127.0.0.1:${server.address().port}/webhooks/tok-1234567890?sig=sig-1234567890`;
    return postWebhook(url, { lines: [], facts: {} }, 'key').catch((error) => error);
  }

  it("keeps the receiver's reason on one line, without the URL's secrets", async () => {
    const error = await refusedWith(400, (response, path) =>
      response.end(`Unknown name "id"\nat ${path}: tok-1234567890`),
    );
    expect(error).toMatchObject({
      message: 'The webhook answered 400: Unknown name "id" at [redacted]?sig=[redacted]: [redacted]',
      mayPass: false,
    });
  });

  it('does not wait for the end of an endless reason', async () => {
    const error = await refusedWith(503, (response) => response.write('busy '.repeat(10_000)));
    expect(error).toMatchObject({
      message: expect.stringMatching(/^The webhook answered 503: busy .{290,300}$/),
      mayPass: true,
    });
  });
});
