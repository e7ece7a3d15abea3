import fc from 'fast-check';

const { FUZZ_SEED = 1, FUZZ_RUNS = 300 } = process.env;

/** Checks a property on seeded inputs. A failure names the smallest input that shows it. */
export const holds = (inputs, property) =>
  fc.assert(
    fc.asyncProperty(...inputs, async (...values) => void (await property(...values))),
    { seed: Number(FUZZ_SEED), numRuns: Number(FUZZ_RUNS), includeErrorInReport: true },
  );

/** Text made of these pieces, which finds far more than random characters do. */
export const textOf = (pieces, maxLength) =>
  fc.array(fc.constantFrom(...pieces), { maxLength, size: 'max' }).map((chosen) => chosen.join(''));
