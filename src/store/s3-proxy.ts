/** The AWS client ignores the proxy variables, so behind a proxy it sends its requests through undici. */
import type { Dispatcher } from 'undici';
import { dispatcherWithProxy } from '../proxy.js';

interface AwsRequest {
  method: string;
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  query?: Record<string, string | string[] | null>;
  headers: Record<string, string>;
  body?: string | Buffer;
}

export interface RequestHandler {
  handle(request: AwsRequest): Promise<{ response: { statusCode: number; headers: object; body: unknown } }>;
}

export function handlerWithProxy(env: NodeJS.ProcessEnv, silenceMs: number): RequestHandler {
  let dispatcher: Promise<Dispatcher> | undefined;
  return {
    async handle({ method, protocol, hostname, port, path, query = {}, headers, body }) {
      dispatcher ??= dispatcherWithProxy(env, { headersTimeout: silenceMs, bodyTimeout: silenceMs });
      const search = Object.entries(query)
        .flatMap(([name, values]) =>
          [values].flat().map((value) => `${name}=${encodeURIComponent(value ?? '')}`),
        )
        .join('&');
      // undici refuses this header, which is not signed.
      const { Expect, expect, ...sent } = headers;
      const response = await (
        await dispatcher
      ).request({
        origin: `${protocol}//${hostname}${port ? `:${port}` : ''}`,
        path: search ? `${path}?${search}` : path,
        method: method as Dispatcher.HttpMethod,
        headers: sent,
        body,
      });
      return {
        response: { statusCode: response.statusCode, headers: response.headers, body: response.body },
      };
    },
  };
}
