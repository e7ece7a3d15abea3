// Scores a real search for a list against the names that the user knows.
import { keyOf } from '../../dist/tasks/find/names.js';

const NAMES_SHOWN = 20;

/** It is a measurement, so it fails only if the search does. Names match as plain duplicates do, so an alias counts as a miss. */
export async function list({ longhaul, search: { description, known, ...options } }) {
  const result = await (await longhaul.find(description, { ...options, again: true })).result();
  const found = (result.items ?? []).map(({ name }) => name);
  const wanted = [...new Map(known.map((name) => [keyOf(name), name])).values()];
  const [missed, others] = [without(wanted, found), without(found, wanted)];
  const shown = (names) =>
    `${names.length}${names.length > 0 ? ` (${names.slice(0, NAMES_SHOWN).join(', ')})` : ''}`;
  return {
    results: [result],
    passed: result.status === 'completed' || result.stopped === 'budget',
    note:
      `found ${wanted.length - missed.length} of your ${wanted.length}; missed: ${shown(missed)}; ` +
      `not in your file: ${shown(others)}; said to be unseen: ${result.unseen}; stopped: ${result.stopped}`,
  };
}

function without(names, others) {
  const keys = new Set(others.map(keyOf));
  return names.filter((name) => !keys.has(keyOf(name)));
}
