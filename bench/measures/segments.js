// A run ten times as long. At full size it passes through continue-as-new.
import { startLonghaul } from '../contenders.js';
import { wholeRun } from '../sampling.js';
import { growth } from './growth.js';

export async function segments(lab) {
  const few = lab.quick ? 10 : 100;
  // A worker for each size, because peak RSS never falls.
  const runOf = async (units) => {
    const longhaul = await startLonghaul(lab);
    await wholeRun(lab, longhaul, 'pauses', { steps: few });
    const reading = await wholeRun(lab, longhaul, 'pauses', { steps: units - 1 });
    await longhaul.stop();
    return { ...reading, units };
  };
  return { title: 'Ten times the segments', ...growth('segments', await runOf(few), await runOf(few * 10)) };
}
