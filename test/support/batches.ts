import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** Makes jobs that each have a script of their own, and know their requests. */
export function jobMaker(play) {
  const jobOf = (script, more = {}) => {
    const { prompt, requests } = play(script);
    return Object.defineProperty({ prompt, ...more }, 'requests', { value: requests });
  };
  const many = (count, script, more) => Array.from({ length: count }, () => jobOf(script, more));
  return { jobOf, many };
}

export const statuses = ({ jobs }) => jobs.map(({ status }) => status);
export const requestCounts = (jobs) => jobs.map((job) => job.requests().length);

/** A server that answers with these codes, which may be promises, and then with 200. */
export async function webhook(...codes) {
  const [posts, keys] = [[], []];
  const server = createServer(async (request, response) => {
    keys.push(request.headers['idempotency-key']);
    posts.push(await json(request));
    response.writeHead((await codes.shift()) ?? 200).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { posts, keys, url: `http://127.0.0.1:${server.address().port}/secret-path` };
}
