import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { expect, it, onTestFinished } from 'vitest';
import { workflowEnd } from '../src/lifecycle/follow.js';
import { terminal } from './support/cli.js';
import { uniqueId } from './support/world.js';

// A command that never stopped waiting would not see that the process which has the work is gone.
it('stops waiting for a workflow, although Temporal was away when the time was up', async () => {
  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = (await terminal()).env;
  const [host, port] = address.split(':');
  const sockets = [];
  let isAway = false;
  const relay = createServer((socket) => {
    if (isAway) return socket.destroy();
    const server = connect(Number(port), host);
    for (const each of [socket, server]) sockets.push(each.on('error', () => undefined));
    socket.pipe(server).pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const connection = await Connection.connect({ address: `127.0.0.1:${relay.address().port}` });
  onTestFinished(() => connection.close().then(() => relay.close()));
  const client = new Client({ connection, namespace });
  const id = uniqueId('unserved');
  await client.workflow.start('research', { workflowId: id, taskQueue: id });

  const waiting = workflowEnd({ closed: new AbortController().signal }, client, id, 1000).catch(
    (error) => error,
  );
  await sleep(300);
  isAway = true;
  for (const socket of sockets) socket.destroy();
  await sleep(1000);
  isAway = false;
  expect(await waiting).toBeInstanceOf(Error);
});
