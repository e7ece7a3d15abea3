// Ends a batch as its worker would, in a process that does nothing else.
import { endBatch } from '../../dist/lifecycle/end.js';
import { openStore } from '../../dist/store/store.js';

const [id, execution] = process.argv.slice(2);
const store = await openStore(process.env.LONGHAUL_STORE);
const log = await store.batch(id).sync();
await endBatch({ store, liveStatus: async () => 'interrupted' }, log, { id, execution });
const { status } = log.state.result.overview;
if (status !== 'completed') throw new Error(`The batch is ${status}.`);
