import { EXIT } from './exit-codes.js';
import { exit } from './terminal.js';

/** npm and npx pass on a signal that the terminal has already sent to the whole process group. */
const ECHO_MS = 50;

/** The first Ctrl-C or SIGTERM calls `drain`; a second calls `leave`, and exits at once. */
export function onSignals(drain: () => void, leave: () => void): void {
  let firstAt: number | undefined;
  const handle = (): void => {
    if (firstAt === undefined) {
      drain();
      firstAt = Date.now();
    } else if (Date.now() - firstAt > ECHO_MS) {
      leave();
      void exit(EXIT.interrupted);
    }
  };
  process.on('SIGINT', handle).on('SIGTERM', handle);
}
