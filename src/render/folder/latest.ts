import { lstat, rename, rm, symlink } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { DeliveryNote } from '../../core/job/notes.js';
import { UserFolder } from './user-folder.js';
import { draftPath } from './whole-file.js';

const LATEST = 'latest';

/** Makes `latest`, beside a night's folder, a link to it. There is no moment without one. */
export function pointLatestAt(night: string): Promise<DeliveryNote[]> {
  return UserFolder.use(dirname(night), async (folder) => {
    const path = join(folder.path, LATEST);
    if ((await lstat(path).catch(() => undefined))?.isFile()) await folder.retire(LATEST);
    const draft = draftPath(folder.path);
    // Only Windows reads the type. A junction needs no special rights there.
    await symlink(basename(night), draft, 'junction');
    try {
      await rename(draft, path);
    } finally {
      await rm(draft, { force: true });
    }
    return folder.notes;
  });
}
