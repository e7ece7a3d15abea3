/** Asks a person before a batch spends more than they may expect. A command with no terminal is never asked. */
import { createInterface } from 'node:readline';
import { LonghaulError } from '../core/errors.js';
import { dollars, plural } from '../core/text.js';
import type { DryRun } from '../index.js';
import { warn } from './terminal.js';

const MOST_UNASKED_USD = 50;

export const canAsk = process.stdin.isTTY && process.stderr.isTTY;

export async function confirmBatch({ budgetUsd, limitsUsd, toBuy, buying }: DryRun): Promise<void> {
  const { too_old: tooOld = 0, again = 0 } = buying.toBuy;
  const reasons = [
    budgetUsd === null &&
      limitsUsd > MOST_UNASKED_USD &&
      `With no --budget, ${plural(toBuy, 'job')} can spend ${dollars(limitsUsd)}.`,
    tooOld > 0 && `This buys again ${plural(tooOld, 'answer')} that a higher --max-age would keep.`,
    again > 0 && `--again buys again ${plural(again, 'answer')} that the store has.`,
  ].filter((reason) => reason !== false);
  if (reasons.length === 0) return;
  warn(...reasons);
  if (!/^y(es)?$/i.test(await answerTo('Go on? [y/N] ')))
    throw new LonghaulError('Nothing was spent. To go on without being asked, add --yes.');
}

/** The terminal itself echoes the line, and Ctrl-C stays a signal. The end of input is an empty answer. */
async function answerTo(question: string): Promise<string> {
  process.stderr.write(question);
  for await (const line of createInterface({ input: process.stdin })) return line.trim();
  return '';
}
