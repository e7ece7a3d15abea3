// A process's line to the test. It is a socket, so that a worker which a command starts in the background has one too.
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import { Traps } from './traps.js';

const socket = connect(process.env.CHAOS_SOCKET);
const orders = createInterface(socket).on('error', () => undefined);
socket.on('close', () => process.kill(process.pid, 'SIGKILL'));

export const traps = new Traps();
/** A write to an idle socket is synchronous, so the news is out before a kill. */
export const tell = (news) => socket.write(`${JSON.stringify(news)}\n`);

orders.on('line', (line) => {
  const { name, kind, skip } = JSON.parse(line);
  if (kind) traps.set(kind, skip);
  else orders.emit('named', name);
});
tell({ launch: process.env.CHAOS_LAUNCH, pid: process.pid });

// The test sets the first traps before it gives the name, by which it knows the process's requests.
const [name] = await once(orders, 'named');
Object.assign(process.env, { ANTHROPIC_API_KEY: name, AWS_SDK_UA_APP_ID: name });
socket.unref();
