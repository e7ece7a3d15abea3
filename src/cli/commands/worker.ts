import { serve, type WorkerFlags } from '../../workers/standing.js';
import { EXIT } from '../exit-codes.js';
import { onSignals } from '../signals.js';
import { say, warn } from '../terminal.js';

export async function worker(flags: WorkerFlags): Promise<number> {
  await serve(flags, { writeLine: (line, isWarning) => (isWarning ? warn : say)(line), onSignals });
  return EXIT.ok;
}
