import { once } from 'node:events';
import { Agent, createServer, request } from 'node:http';
import { pipeline } from 'node:stream';

/**
 * Passes HTTP on to `target`. `intercept` may answer a request with `{ status }`, or cut its connection `before` or
 * `after` the target has acted on it. Its `onStrike` is called at that moment.
 */
export async function startRelay(target, intercept) {
  const agent = new Agent({ keepAlive: true });
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    const { status, cut, onStrike } = intercept(incoming) ?? {};
    const strike = () => {
      if (response.destroyed) return;
      onStrike?.();
      if (status) response.writeHead(status).end();
      else response.destroy();
    };
    if (status || cut === 'before') return void incoming.resume().once('end', strike);

    const { method, headers, url } = incoming;
    const onward = request(target + url, { method, headers, agent }, (reply) => {
      if (cut) return void reply.resume().once('end', strike);
      pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => undefined);
    });
    onward.on('error', () => response.destroy());
    response.once('close', () => response.writableFinished || onward.destroy());
    incoming.pipe(onward);
  });
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  await listen(0);
  const { port } = server.address();
  return {
    url: `http://127.0.0.1:${port}`,
    reopen: () => listen(port),
    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}
