import { printable } from '../../render/printable.js';
import { output, setFooter } from '../terminal.js';

const REDRAW_MS = 100;

export const isTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';

/** Keeps a few lines redrawn at the foot of the terminal while `work` runs. Elsewhere it draws nothing. */
export async function withLiveLines(lines: () => string[], work: () => Promise<void>): Promise<void> {
  if (!isTerminal || output.isQuiet) return work();
  const { createLogUpdate } = await import('log-update');
  const update = createLogUpdate(process.stderr, { showCursor: true });
  const footer = { clear: () => update.clear(), draw: () => update(printable(lines().join('\n'))) };
  const timer = setInterval(footer.draw, REDRAW_MS);
  setFooter(footer);
  try {
    await work();
  } finally {
    clearInterval(timer);
    footer.clear();
    setFooter(undefined);
  }
}
