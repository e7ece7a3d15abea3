import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import { connect } from 'node:net';
import { onTestFinished } from 'vitest';

/** A proxy on loopback. It takes every name under `.test` to mean loopback, and refuses all others. */
export async function startProxy() {
  const hosts: string[] = [];
  const admits = ({ hostname }: URL) => hosts.push(hostname) && hostname.endsWith('.test');
  const server = createServer((request, response) => {
    const url = new URL(request.url);
    if (!admits(url)) return void response.writeHead(403).end();
    const { method, headers } = request;
    const onward = send(
      { host: '127.0.0.1', port: url.port, path: url.pathname + url.search, method, headers },
      (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(onward).on('error', () => response.destroy());
  });
  server.on('connect', (request, socket) => {
    const url = new URL(`http://${request.url}`);
    socket.on('error', () => undefined);
    if (!admits(url)) return void socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    const onward = connect(Number(url.port), '127.0.0.1', () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    }).on('error', () => socket.destroy());
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, hosts };
}

/** A loopback URL under a name that only the proxy can resolve. */
export const named = (url: string, name: string) => url.replace('127.0.0.1', name);
