import { expect, it } from 'vitest';
import { countedWaitMs } from '../../src/core/log/pack.js';

const at = (seconds) => new Date(seconds * 1000).toISOString();
const gathering = (seconds) => ({ type: 'gathering', at: at(0), until: seconds * 1000 });
const sent = { type: 'sent', at: at(190) };

it.for([
  ['a pack that gathers for long', {}, gathering(900), 200],
  ['a pack that is nearly due', {}, gathering(240), 20],
  ['a pack that is overdue', {}, gathering(100), 0],
  ['a pack that has been sent', { messageBatchId: 'id' }, sent, 10],
  ['a pack that was last read before it was sent', { messageBatchId: 'id' }, gathering(100), 200],
  ['an order with no pack', { messageBatchId: 'id' }, undefined, 200],
])('counts the right part of 200 s of waiting for %s', ([, order, stage, seconds]) => {
  expect(countedWaitMs({ at: at(0), ...order }, stage, 200_000)).toBe(seconds * 1000);
});
