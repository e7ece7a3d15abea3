import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, it, onTestFinished } from 'vitest';
import { fetchWithProxy, proxyFor } from '../../src/proxy.js';
import { startProxy } from '../support/proxy.js';

const [SECURE, PLAIN] = ['http://secure.test:1', 'http://plain.test:2'];

it.each([
  ['https://a.test', { HTTPS_PROXY: SECURE, http_proxy: PLAIN }, SECURE],
  ['http://a.test', { https_proxy: SECURE, HTTP_PROXY: PLAIN }, PLAIN],
  ['http://a.test', { https_proxy: SECURE }, undefined],
  ['https://a.test', { https_proxy: '', HTTPS_PROXY: 'secure.test:1' }, SECURE],
  ['https://b.a.test', { https_proxy: SECURE, NO_PROXY: 'x.test, A.test' }, undefined],
  ['https://ba.test', { https_proxy: SECURE, no_proxy: '.a.test,' }, SECURE],
  ['https://a.test', { https_proxy: SECURE, no_proxy: 'a.test:443' }, undefined],
  ['https://a.test', { https_proxy: SECURE, no_proxy: 'a.test:80' }, SECURE],
  ['https://192.0.2.7', { https_proxy: SECURE, no_proxy: '192.0.2.0/24' }, undefined],
  ['https://192.0.2.7', { https_proxy: SECURE, no_proxy: '192.0.2.8,192.0.2.0/99' }, SECURE],
  ['https://a.test', { https_proxy: SECURE, no_proxy: '*' }, undefined],
  ...['localhost', '127.0.0.2:8', '[::1]:8'].map((host) => [
    `http://${host}`,
    { http_proxy: PLAIN },
    undefined,
  ]),
])('%s with %j goes by %s', (url, env, proxy) => {
  expect(proxyFor(url, env)).toBe(proxy);
});

it('a proxy that cannot be used is named, and not quoted', () => {
  expect(() => proxyFor('https://a.test', { https_proxy: 'socks5://me:dummy@p.test' })).toThrow(
    /^HTTPS_PROXY must be(?!.*dummy)/,
  );
});

it('HTTPS is tunnelled, and a redirect to loopback leaves the proxy', async () => {
  const proxy = await startProxy();
  const site = createServer(({ url }, response) =>
    response.writeHead(url === '/' ? 302 : 200, { location: `http://127.0.0.1:${port}/here` }).end(url),
  );
  onTestFinished(() => site.close().closeAllConnections());
  await once(site.listen(0, '127.0.0.1'), 'listening');
  const { port } = site.address();
  const fetch = fetchWithProxy({ HTTP_PROXY: proxy.url, HTTPS_PROXY: proxy.url });
  expect(await (await fetch(`http://site.test:${port}/`)).text()).toBe('/here');
  // The site speaks no TLS, so this error shows that the tunnel reached it.
  await expect(fetch(`https://tls.test:${port}/`)).rejects.toMatchObject({
    cause: { code: expect.stringContaining('SSL') },
  });
  expect(proxy.hosts).toEqual(['site.test', 'tls.test']);
});
