/** How far back a model that was asked to go on is checked for repeating itself. */
export const OVERLAP_WINDOW = 2000;

/** How many leading characters of `next` repeat the end of `previous`. */
export function overlapLength(previous: string, next: string): number {
  const tail = previous.slice(-OVERLAP_WINDOW);
  const head = next.trimStart();
  const exact = repeatedLength(tail, next);
  if (exact > 0 || head === next) return exact;
  const indented = repeatedLength(tail, head);
  return indented && indented + next.length - head.length;
}

function repeatedLength(tail: string, next: string): number {
  const lengths: number[] = [];
  const first = next.charAt(0);
  for (
    let at = first ? tail.indexOf(first) : -1;
    at >= 0 && lengths.length < 2;
    at = tail.indexOf(first, at + 1)
  ) {
    if (next.startsWith(tail.slice(at))) lengths.push(tail.length - at);
  }
  const [longest = 0, second = 0] = lengths;
  // Text that repeats by nature, such as a table's rule, matches itself at many lengths.
  if (second * 2 >= longest) return 0;
  const startsWord = !/[\p{L}\p{N}]/u.test(tail.charAt(tail.length - longest - 1));
  // A short match is chance, unless it is a word that the model began again.
  return /\p{L}/u.test(next.slice(0, longest)) && longest >= (startsWord ? 4 : 8) ? longest : 0;
}
