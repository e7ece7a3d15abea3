import { expect, it } from 'vitest';
import { overlapLength } from '../src/core/conversation/overlap.js';

it.each([
  ['The quick brown fox', ' jumps', 'The quick brown fox jumps'],
  ['The quick brown fox', 'brown fox jumps', 'The quick brown fox jumps'],
  ['The quick brown fox', '\n\nThe quick brown fox jumps', 'The quick brown fox jumps'],
  ['under the regul', 'regulation', 'under the regulation'],
  ['电池法规在今年五月发生了变化', '今年五月发生了变化，因此', '电池法规在今年五月发生了变化，因此'],
  ['It costs 1000', '1000 more', 'It costs 10001000 more'],
  ['a bana', 'na', 'a banana'],
  ['| --- | --- | --- ', '| --- | --- |', '| --- | --- | --- | --- | --- |'],
  ['ha ha ha ha ', 'ha ha ha!', 'ha ha ha ha ha ha ha!'],
  ['', 'Start', 'Start'],
])('joins %j and %j', (previous, next, joined) => {
  expect(previous + next.slice(overlapLength(previous, next))).toBe(joined);
});
