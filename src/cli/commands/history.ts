import { locateTable } from '../../client/locate.js';
import { LonghaulError } from '../../core/errors.js';
import { cellText } from '../../core/job/columns.js';
import { excerpt } from '../../core/text.js';
import type { HistoryEntry } from '../../index.js';
import { isoMinute } from '../../render/words.js';
import { EXIT } from '../exit-codes.js';
import { withSession } from '../session.js';
import { print, printJson, say } from '../terminal.js';
import { table } from '../views/table.js';

export async function history(name: string, key: string, flags: { json?: boolean }): Promise<number> {
  const { id, kind, batch, demo } = await locateTable(name);
  if (kind === 'run')
    throw new LonghaulError(
      `${id} is a run, and only a row has a history. Give ${batch ?? 'a batch'} and the row's key.`,
    );
  const entries = await withSession({ demo, standing: true }, async (longhaul) =>
    (await longhaul.getBatch(id)).history(key),
  );
  if (flags.json) printJson(entries);
  else if (entries.length > 0) print(historyTable(entries));
  else say('That row has no answer yet.');
  return EXIT.ok;
}

function historyTable(entries: HistoryEntry[]): string {
  const columns = [...new Set(entries.flatMap(({ cells }) => Object.keys(cells)))];
  const hasAnswers = entries.some(({ answer }) => answer !== undefined);
  const rows = entries.map(({ asOf, batch, cells, answer = '', corrected }) => {
    const texts = new Map(Object.entries(cells).map(([column, cell]) => [column, cellText(cell)]));
    const values = columns.map((column) => excerpt(texts.get(column) ?? '', 60));
    return [
      isoMinute(asOf),
      ...values,
      ...(hasAnswers ? [excerpt(answer, 100)] : []),
      corrected ? `${batch}, corrected` : batch,
    ];
  });
  return table([['AS OF (UTC)', ...columns, ...(hasAnswers ? ['ANSWER'] : []), 'BATCH'], ...rows]);
}
