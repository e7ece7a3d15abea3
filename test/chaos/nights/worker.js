// A worker with short waits. Given a batch as its argument, it is a foreground command that runs that batch.
import { subscribe } from 'node:diagnostics_channel';
import { connect } from '../../../dist/index.js';
import { createWorker, localWorker } from '../../../dist/worker.js';
import { tell } from './disk.js';
import { timings } from './timings.js';

// On a busy machine a request can reach the simulator seconds after its worker has given up on it.
subscribe('undici:request:create', ({ request }) => request.addHeader('x-sent-at', String(Date.now())));
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

if (process.argv[2]) {
  const { jobs, options } = JSON.parse(process.argv[2]);
  const longhaul = await connect({ worker: localWorker({ timings }) });
  const batch = await longhaul.batch(jobs, options);
  tell({ isReady: true });
  await batch.result();
  tell({ ended: batch.id });
  await longhaul.close();
  process.exit(0);
} else {
  const worker = await createWorker({ timings });
  tell({ isReady: true });
  await worker.run();
}
