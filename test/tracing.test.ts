import { once } from 'node:events';
import { createServer } from 'node:http';
import { resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connect } from '../src/index.js';
import { createWorker, localWorker } from '../src/worker.js';
import { checkedScript, CLAIM } from './support/checked-job.js';
import { terminal } from './support/cli.js';
import { historiesOf, library } from './support/library.js';
import { named, startProxy } from './support/proxy.js';
import { answer, gate, pause, uniqueId } from './support/world.js';

const { env } = await library({ simulator: { script: checkedScript } });
const scripted = await library();

async function collector(status = 200) {
  const posts = [];
  const server = createServer(async (request, response) => {
    const { url, headers } = request;
    const raw = await buffer(request);
    posts.push({ url, headers, body: String(headers['content-encoding'] ? gunzipSync(raw) : raw) });
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const spans = () =>
    posts
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({
        ...span,
        ...Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
  return {
    url,
    posts,
    spans,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
  };
}

function ancestry(spans, span) {
  const parent = spans.find(
    ({ spanId, traceId }) => spanId === span.parentSpanId && traceId === span.traceId,
  );
  return parent ? [...ancestry(spans, parent), span.name] : [span.parentSpanId ? '(lost)' : span.name];
}

describe('tracing', () => {
  it("gives each job of a batch one trace, down to the SDK's spans, with no text in it", async () => {
    const { env: variables, spans, posts } = await collector();
    const longhaul = await connect({ env: { ...env, ...variables }, worker: localWorker() });
    const jobs = [{ prompt: 'Zanzibar cloves', check: true, tag: 'spice' }, { prompt: 'Zanzibar fail' }];
    await (await longhaul.batch(jobs)).result();
    await longhaul.run({ prompt: 'Zanzibar by itself' });
    await longhaul.close();

    const all = spans();
    const root = all.find((span) => span['longhaul.tag'] === 'spice' && !span.parentSpanId);
    expect(root).toMatchObject({
      'longhaul.status': 'completed',
      'longhaul.stop_reason': 'end_turn',
      'longhaul.cost_usd': 1.05,
    });
    const trace = all.filter(({ traceId }) => traceId === root.traceId);
    const toModel = ['longhaul.run', 'RunActivity:callModel', 'anthropic.messages.create'];
    expect(trace.filter(({ name }) => name === toModel[2]).map((span) => ancestry(all, span))).toEqual([
      toModel,
      ['longhaul.run', ...toModel],
    ]);
    expect(trace.filter(({ name }) => name === toModel[1]).map((span) => span['longhaul.cost_usd'])).toEqual([
      1, 0.05,
    ]);
    expect(
      all
        .filter((span) => !span.parentSpanId)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['longhaul.batch', ...Array(3).fill('longhaul.run')]);
    expect(all.flatMap((span) => ancestry(all, span))).not.toContain('(lost)');
    expect(all.find((span) => span['longhaul.status'] === 'failed').status.code).toBe(2);
    expect(posts.map(({ body }) => body).join()).not.toMatch(new RegExp(`zanzibar|${CLAIM}`, 'i'));
  });

  it('lets a run move between workers with it on and off, in one trace and one history that replays', async () => {
    const { env: variables, spans } = await collector();
    const taskQueue = uniqueId('mixed');
    const gates = [gate(), gate(), gate()];
    const steps = gates.map(({ midStream }, index) =>
      index < 2 ? pause({ midStream }) : answer('Hi.', { midStream }),
    );
    const { handle } = await scripted.start(steps, {}, { taskQueue });
    for (const [index, more] of [variables, {}, variables].entries()) {
      const worker = await createWorker({ env: { ...scripted.env, ...more }, taskQueue });
      void worker.run();
      await gates[index].reached;
      const stopped = index < 2 && worker.stop();
      gates[index].open();
      await (stopped || handle.result().then(() => worker.stop()));
    }

    expect((await handle.result()).status).toBe('completed');
    const calls = spans().filter(({ name }) => name === 'RunActivity:callModel');
    expect(calls.map((span) => ancestry(spans(), span)[0])).toEqual(['longhaul.run', 'longhaul.run']);
    const workflowBundle = { codePath: resolve('dist/workflow-bundle.js') };
    await Worker.runReplayHistory({ workflowBundle }, (await historiesOf(handle.id))[0], handle.id);
  });

  it('sends protobuf from a foreground command, by the standard variables and through the proxy', async () => {
    const [{ url, posts }, proxy, { cli, play }] = await Promise.all([collector(), startProxy(), terminal()]);
    const { code } = await cli(['run', play([answer()]).prompt], {
      OTEL_EXPORTER_OTLP_ENDPOINT: `${named(url, 'collector.test')}/`,
      OTEL_EXPORTER_OTLP_HEADERS: 'x-team=a%20b',
      OTEL_EXPORTER_OTLP_COMPRESSION: 'gzip',
      OTEL_SERVICE_NAME: 'night-shift',
      ANTHROPIC_OPEN_TELEMETRY_TRACES_CONTENT_MODE: 'content',
      HTTP_PROXY: proxy.url,
    });
    expect([code, proxy.hosts[0]]).toEqual([0, 'collector.test']);
    expect(posts[0]).toMatchObject({
      url: '/v1/traces',
      headers: { 'content-type': 'application/x-protobuf', 'x-team': 'a b' },
    });
    const sent = posts.map(({ body }) => body).join();
    expect(sent).toMatch(/night-shift[^]*anthropic\.messages\.create/);
    expect(sent).not.toMatch(/research.this|The answer/i);
  });

  it('says once that the collector refuses, and the run completes', async () => {
    const { env: variables } = await collector(403);
    const notices = [];
    const onNotice = (message) => notices.push(message);
    const longhaul = await connect({ env: { ...env, ...variables }, worker: localWorker(), onNotice });
    const { status } = await longhaul.run({ prompt: uniqueId('Anything') });
    await longhaul.close();
    expect([status, notices]).toEqual(['completed', [expect.stringContaining('it answered 403')]]);
  });
});
