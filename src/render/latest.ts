import { rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { draftPath } from './whole-file.js';

/** Makes `latest`, beside a night's folder, a link to it. There is no moment without one. */
export async function pointLatestAt(folder: string): Promise<void> {
  const draft = draftPath(dirname(folder));
  // Only Windows reads the type. A junction needs no special rights there.
  await symlink(basename(folder), draft, 'junction');
  try {
    await rename(draft, join(dirname(folder), 'latest'));
  } finally {
    await rm(draft, { force: true });
  }
}
