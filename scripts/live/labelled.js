// Claims with known verdicts, for measuring a check.
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';

const Line = z.object({ claim: z.string().min(1), page: z.string().min(1), label: z.string().min(1) });

/** Reads JSON lines of `{ claim, page, label }`, gzipped or not. Any label but `supported` means that it is not. */
export function readLabelled(path) {
  const bytes = readFileSync(path);
  const lines = new TextDecoder().decode(path.endsWith('.gz') ? gunzipSync(bytes) : bytes).split(/\r\n?|\n/);
  const claims = lines.flatMap((line, index) => {
    if (line.trim() === '') return [];
    try {
      const { claim, page, label } = Line.parse(JSON.parse(line));
      return { claim, page, isSupported: label.trim().toLowerCase() === 'supported' };
    } catch (cause) {
      throw new Error(`Line ${index + 1} of ${path} is not a JSON object with "claim", "page" and "label".`, {
        cause,
      });
    }
  });
  if (claims.length === 0) throw new Error(`${path} has no claims.`);
  return claims;
}
