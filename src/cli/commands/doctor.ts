import { examine } from '../../workers/doctor.js';
import { EXIT } from '../exit-codes.js';
import { print, printJson, say } from '../terminal.js';
import { table } from '../views/table.js';

export async function doctor(flags: {
  model?: string;
  taskQueue?: string;
  all?: boolean;
  json?: boolean;
}): Promise<number> {
  const findings = await examine({ ...flags, onNotice: say });
  if (flags.json) printJson(findings);
  else print(table(findings.map(({ status, check, message }) => [status, check, message])));
  return findings.some(({ status }) => status === 'fail') ? EXIT.failed : EXIT.ok;
}
