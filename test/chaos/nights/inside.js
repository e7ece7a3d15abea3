// Preloaded into every process of a site, workers and commands alike.
import { subscribe } from 'node:diagnostics_channel';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  // On a busy machine a request can reach the simulator seconds after its worker has given up on it.
  subscribe('undici:request:create', ({ request }) => request.addHeader('x-sent-at', String(Date.now())));
  await import('./disk.js');
}
