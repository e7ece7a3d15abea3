import { expect, it } from 'vitest';
import { table } from '../../src/cli/views/table.js';

it('aligns columns by the width that a terminal gives each character', () => {
  const keys = ['abcdef', '蓝海钠', 'Zu\u0308rich', '🔋'];
  expect(table(keys.map((key) => [key, 'x'])).split('\n')).toEqual([
    'abcdef  x',
    '蓝海钠  x',
    'Zu\u0308rich  x',
    '🔋      x',
  ]);
});
