import { expect, it } from 'vitest';
import { Uses } from '../../src/store/uses.js';
import { memoryStorage } from '../fixtures/logs.js';

const NIGHTS = Array.from({ length: 99 }, (_, index) => `batches/night-${index}`);

it('notes the use of many batches in one write, and forgets it with its user', async () => {
  const storage = memoryStorage();
  const [writer, pruner] = [new Uses(storage), new Uses(storage)];
  expect(await pruner.usersOf(NIGHTS[7])).toEqual([]);
  await writer.addAll(NIGHTS, 'batches/tonight');
  expect(storage.objects.size).toBe(1);
  await writer.addAll([NIGHTS[7]], 'batches/trial');

  expect(await pruner.usersOf(NIGHTS[7])).toEqual(['batches/trial', 'batches/tonight']);
  expect(await pruner.usersOf('batches/other')).toEqual([]);
  await pruner.drop((user) => user === 'batches/tonight');
  expect([await pruner.usersOf(NIGHTS[7]), storage.objects.size]).toEqual([['batches/trial'], 1]);
});

it('keeps every batch while a list of uses is damaged', async () => {
  const storage = memoryStorage();
  await new Uses(storage).addAll(NIGHTS, 'batches/tonight');
  for (const key of storage.objects.keys()) storage.objects.set(key, Buffer.from('['));
  expect(await new Uses(storage).usersOf('batches/other')).toEqual(['batches/tonight']);
});
