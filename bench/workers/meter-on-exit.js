// Preloaded into a command, to learn its peak RSS.
import { writeSync } from 'node:fs';
import { meter } from './meter.js';

process.on('exit', () => writeSync(2, `\n${JSON.stringify(meter())}`));
