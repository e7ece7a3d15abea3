// Compares readings at two sizes.
import { atMost, count, duration, size, table, times } from '../markdown.js';

const QUANTITIES = [
  { key: 'ms', name: 'time', show: duration },
  { key: 'cpuMs', name: 'CPU', show: duration },
  { key: 'peakRss', name: 'peak RSS', show: size },
];

/** Nothing may grow faster than the bytes sent to the API or, where none are sent, than the number of units. */
export function growth(unit, small, large) {
  const ratioOf = (key) => large[key] / small[key];
  const sends = small.sentBytes !== undefined;
  const rows = sends
    ? [{ key: 'sentBytes', name: 'bytes sent to the API', show: size }, ...QUANTITIES]
    : QUANTITIES;
  return {
    body: table(
      [`By ${unit}`, count(small.units), count(large.units), 'Growth'],
      rows.map(({ key, name, show }) => [name, show(small[key]), show(large[key]), times(ratioOf(key))]),
    ),
    targets: QUANTITIES.map(({ key, name }) =>
      atMost(`Ten times the ${unit}: ${name}`, ratioOf(key), ratioOf(sends ? 'sentBytes' : 'units'), times),
    ),
  };
}
