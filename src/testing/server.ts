import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { checkCloudRules, isCloudRoute, plainBody } from './clouds.js';
import { deliver, sendJson } from './deliver.js';
import { randomId } from './digest.js';
import { asRejection, errorBody, Rejection } from './errors.js';
import { MessageBatch } from './message-batch.js';
import { Model, refuse, recordOutcome } from './model.js';
import { RateLimiter } from './rate-limits.js';
import type { Simulator, SimulatorOptions } from './types.js';
import { sumBills } from './usage.js';

const MAX_REQUEST_MB = 32;
const MAX_BATCH_MB = 256;
const CONNECTION_BACKLOG = 4096;

interface State {
  url: string;
  model: Model;
  batchDelayMs: number;
  batches: Map<string, MessageBatch>;
  files: Map<string, { name: string; content: Buffer; createdAt: string; workspaceId?: string }>;
}

interface Received {
  body: object;
  bytes: number;
  rejection?: Rejection;
}

/** Starts an HTTP server on loopback that behaves like the Messages API and answers from a script. */
export async function startSimulator(options: SimulatorOptions): Promise<Simulator> {
  // With no idle timeout, the server never closes a connection just as a client reuses it.
  const server = createServer({ keepAliveTimeout: 0 });
  const listen = (port: number): Promise<unknown> =>
    once(server.listen({ host: '127.0.0.1', port, backlog: CONNECTION_BACKLOG }), 'listening');
  const close = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  await listen(options.port ?? 0);

  const { port } = server.address() as AddressInfo;
  const url = `http://127.0.0.1:${port}`;
  const model = new Model(options);
  const state: State = {
    url,
    model,
    batchDelayMs: options.batchDelayMs ?? 0,
    batches: new Map(),
    files: new Map(),
  };
  const calls: Simulator['calls'] = [];
  server.on('request', (incoming, response) => {
    const call = { method: incoming.method ?? '', path: incoming.url?.split('?')[0] ?? '', at: Date.now() };
    calls.push(call);
    route(`${call.method} ${call.path}`, { incoming, response }, state).catch((error: unknown) => {
      const rejection = asRejection(error);
      if (response.headersSent) response.destroy();
      else sendJson(response, rejection.status, errorBody(rejection));
    });
  });

  return {
    url,
    calls,
    requests: model.requests,
    bill: (filter = () => true) =>
      sumBills(
        model.requests
          .filter((request) => request.outcome === 'served' && filter(request))
          .flatMap(({ usage }) => usage ?? []),
      ),
    setRateLimits(limits) {
      model.limiter = new RateLimiter(limits);
    },
    async startOutage(kind) {
      if (kind === 'refused') await close();
      else model.outage = kind;
    },
    async endOutage() {
      model.outage = undefined;
      if (!server.listening) await listen(port);
    },
    expireContainers: () => model.containers.clear(),
    expireResumptionTokens: () => model.tokens.expireAll(),
    addFile({ name, content, workspaceId }) {
      const id = randomId('file');
      state.files.set(id, {
        name,
        workspaceId,
        content: Buffer.from(content),
        createdAt: new Date().toISOString(),
      });
      return id;
    },
    close,
  };
}

interface Exchange {
  incoming: IncomingMessage;
  response: ServerResponse;
}

async function route(call: string, exchange: Exchange, state: State): Promise<void> {
  const { incoming, response } = exchange;
  if (call === 'POST /v1/messages' || isCloudRoute(call)) return createMessage(call, exchange, state.model);
  const { body, rejection } = await receive(incoming, MAX_BATCH_MB);
  if (rejection) throw rejection;

  const described = /^GET \/v1\/models\/([^/]+)$/.exec(call)?.[1];
  if (described !== undefined || call === 'POST /v1/messages/count_tokens') {
    const id = described ?? String((body as { model?: unknown }).model);
    state.model.assertKnown(id);
    const tokens = Math.ceil(JSON.stringify(body).length / 4);
    sendJson(response, 200, described ? state.model.describe(id) : { input_tokens: tokens });
    return;
  }

  if (call === 'POST /v1/messages/batches') {
    const { model, batchDelayMs: delayMs } = state;
    if (model.outage !== undefined) throw new Rejection('Simulated outage', { status: model.outage });
    const batch = new MessageBatch(body, { model, delayMs, headers: incoming.headers });
    state.batches.set(batch.id, batch);
    sendJson(response, 200, batch.describe(state.url));
    return;
  }

  if (call === 'GET /v1/messages/batches') {
    const data = [...state.batches.values()].reverse().map((batch) => batch.describe(state.url));
    sendJson(response, 200, {
      data,
      has_more: false,
      first_id: data[0]?.id ?? null,
      last_id: data.at(-1)?.id ?? null,
    });
    return;
  }

  const id = /(?:msgbatch|file)_\w+/.exec(call)?.[0] ?? '';
  const pattern = call.replace(id, ':id');
  const batch = state.batches.get(id);
  const stored = state.files.get(id);
  const workspaceId = incoming.headers['anthropic-workspace-id'];
  const file = (stored?.workspaceId ?? workspaceId) === workspaceId ? stored : undefined;
  if (batch && pattern === 'GET /v1/messages/batches/:id') sendJson(response, 200, batch.describe(state.url));
  else if (batch && pattern === 'POST /v1/messages/batches/:id/cancel')
    sendJson(response, 200, batch.cancel(state.url));
  else if (batch && pattern === 'GET /v1/messages/batches/:id/results') response.end(batch.resultLines());
  else if (file && pattern === 'GET /v1/files/:id/content') response.end(file.content);
  else if (file && pattern === 'GET /v1/files/:id') {
    sendJson(response, 200, {
      id,
      type: 'file',
      filename: file.name,
      mime_type: 'application/octet-stream',
      size_bytes: file.content.length,
      created_at: file.createdAt,
      downloadable: true,
    });
  } else throw new Rejection(`Not found: ${call}`, { status: 404 });
}

async function createMessage(call: string, { incoming, response }: Exchange, model: Model): Promise<void> {
  const { bytes, rejection, ...received } = await receive(incoming, MAX_REQUEST_MB);
  const body = plainBody(call, received.body);
  const request = model.record({
    body,
    bytes,
    headers: incoming.headers,
    via: body.stream ? 'stream' : 'json',
  });
  response.once('close', () => recordOutcome(request, 'abandoned'));
  const checkRoute = (): void => checkCloudRules(call, body);
  await deliver(
    rejection ? refuse(request, rejection) : await model.answer(request, checkRoute),
    request,
    response,
  );
}

/** Reads to the end even what it will refuse, so that the client gets the error and not a broken pipe. */
async function receive(incoming: IncomingMessage, maxMegabytes: number): Promise<Received> {
  const maxBytes = maxMegabytes * 1024 * 1024;
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= maxBytes) chunks.push(chunk);
  }
  const refused = (status: number, rule: string): Received => ({
    body: {},
    bytes,
    rejection: new Rejection(rule, { status }),
  });
  if (!incoming.headers['x-api-key'] && !incoming.headers.authorization)
    return refused(401, 'x-api-key header is required');
  if (bytes > maxBytes) return refused(413, `The request exceeds the maximum size of ${maxMegabytes} MB`);
  try {
    return { body: { ...(JSON.parse(Buffer.concat(chunks).toString() || '{}') as object) }, bytes };
  } catch {
    return refused(400, 'The request body is not valid JSON');
  }
}
