/** All output goes through here, so that text from a model or the web can never steer a terminal. */
import { visibleJson } from '../core/text.js';
import { printable } from '../render/printable.js';

export { printable };

/** Whatever is drawn at the foot of the terminal, which lines have to be written above. */
let footer: { clear(): void; draw(): void } | undefined;

export function setFooter(next: typeof footer): void {
  footer = next;
}

export function print(text: string): void {
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${visibleJson(value)}\n`);
}

/** Progress and notices, on standard error. */
export function say(text: string): void {
  footer?.clear();
  process.stderr.write(`${printable(text)}\n`);
  footer?.draw();
}

/** Columns padded to their widest cell. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell)).replace(/\s+/g, ' ')));
  const widths: number[] = [];
  for (const row of cells)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** Leaves once the output is out. A user's tool may hold a handle that would keep Node.js alive. */
export async function exit(code = process.exitCode): Promise<never> {
  footer?.clear();
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
  process.exit(code);
}
