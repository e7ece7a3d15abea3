// The SDK has no driver for a folder. This one names payloads by their hash, so equal ones are kept once.
import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ExternalStorage, StorageDriverClaim } from '@temporalio/common';
import proto from '@temporalio/proto';

const { Payload } = proto.temporal.api.common.v1;

export async function folderStorage(folder) {
  await mkdir(folder, { recursive: true });
  const save = async (payload) => {
    const bytes = Payload.encode(payload).finish();
    const key = createHash('sha256').update(bytes).digest('hex');
    await writeFile(join(folder, key), bytes);
    return new StorageDriverClaim({ key });
  };
  const load = async ({ claimData }) => Payload.decode(await readFile(join(folder, claimData.key)));
  const driver = {
    name: 'folder',
    type: 'folder',
    store: (_context, payloads) => Promise.all(payloads.map(save)),
    retrieve: (_context, claims) => Promise.all(claims.map(load)),
  };
  return new ExternalStorage({ drivers: [driver] });
}
