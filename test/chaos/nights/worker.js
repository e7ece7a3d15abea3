// A standing worker. Given a batch as its argument, it is a program that runs that batch with a worker of its own.
import { connect } from '../../../dist/index.js';
import { createWorker, localWorker } from '../../../dist/worker.js';
import { tell } from './line.js';
import { timings } from './timings.js';

if (process.argv[2]) {
  const { jobs, options } = JSON.parse(process.argv[2]);
  const longhaul = await connect({ worker: localWorker({ timings }) });
  const batch = await longhaul.batch(jobs, options);
  tell({ isReady: true });
  await batch.result();
  tell({ ended: batch.id, isReady: false });
  await longhaul.close();
  process.exit(0);
} else {
  const worker = await createWorker({ timings });
  tell({ isReady: true });
  await worker.run();
}
