import pMap from 'p-map';

/** Reads several logs at a time, and never all of them at once. */
export function mapInOrder<T, R>(
  items: AsyncIterable<T> | Iterable<T>,
  read: (item: T) => Promise<R>,
): Promise<R[]> {
  return pMap(items, read, { concurrency: 16 });
}
