export type Mapping = Record<string, unknown>;

/** Whether a value from a file or a model is an object with named fields. */
export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export type Group<Item> = [Item, ...Item[]];

/** As `Map.groupBy`, which Node.js 20 lacks. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Group<Item>> {
  const groups = new Map<Key, Group<Item>>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/** How often each value occurs, in the order of first appearance. */
export function tally<Value>(values: Iterable<Value>): Map<Value, number> {
  const counts = new Map<Value, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

/** The first item with each key, in order. By default, items are the same if their JSON is. */
export function distinct<Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => unknown = JSON.stringify,
): Item[] {
  return [...groupBy(items, keyOf).values()].map(([first]) => first);
}
