/** `correct` and `audit`, which read a person's edits or judgements of a table. Neither buys anything. */
import { locateTable } from '../../client/locate.js';
import { LonghaulError } from '../../core/errors.js';
import type { BatchHandle } from '../../index.js';
import { shellWord } from '../../render/printable.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { auditText, correctionsText, sampleText } from '../views/review.js';

interface Flags {
  json?: boolean;
}

export async function correct(id: string, file: string, { json }: Flags): Promise<number> {
  const result = await withBatch(id, (batch) => batch.correct(file));
  if (json) printJson(result);
  else print(correctionsText(result));
  return EXIT.ok;
}

export async function audit(
  id: string,
  file: string | undefined,
  { sample, out, json }: Flags & { sample?: number; out?: string },
): Promise<number> {
  if (file !== undefined && sample === undefined && out === undefined) {
    await withBatch(id, async (batch) => {
      const result = await batch.audit(file);
      if (json) printJson(result);
      else print(auditText(result));
      if (result.wrong.some(({ expected }) => expected !== null))
        say(`To put the correct values into the table: longhaul correct ${batch.id} ${shellWord(file)}`);
    });
  } else if (file === undefined && sample !== undefined && out !== undefined) {
    await withBatch(id, async (batch) => {
      const drawn = await batch.sample({ sample, out });
      if (json) printJson(drawn);
      else print(sampleText(drawn));
      say(
        `Type yes or no under "right" in every row, and then: longhaul audit ${batch.id} ${shellWord(out)}`,
      );
    });
  } else {
    throw new LonghaulError(
      'Give --sample N and --out FILE to draw a sample, or only a FILE to read one back.',
    );
  }
  return EXIT.ok;
}

async function withBatch<T>(name: string, use: (batch: BatchHandle) => Promise<T>): Promise<T> {
  const { id, kind, batch, demo } = await locateTable(name);
  if (kind === 'run')
    throw new LonghaulError(`${id} is a run, and only a batch has a sheet. Give ${batch ?? 'a batch'}.`);
  return withSession({ demo, standing: true }, async (longhaul) => use(await longhaul.getBatch(id)));
}
