/** Judges one look at a night's store and folders, taken while none of its processes runs. See readers.ts. */
import { isDeepStrictEqual } from 'node:util';

export function judgeLook(look) {
  const cells = wrongCells(look);
  const found = {
    ending: [
      ...wrongStatuses(look),
      ...cells.filter(({ isCorrected }) => !isCorrected).map(({ what }) => what),
    ],
    corrections: cells.filter(({ isCorrected }) => isCorrected).map(({ what }) => what),
    "user's files": lostFiles(look),
    readers: disagreements(look),
  };
  return Object.entries(found).flatMap(([promise, all]) =>
    all.map((what) => [promise, `${look.when}, ${what}`]),
  );
}

/** `said` has, for each thing such as a job's status or a batch's cost, what each reader says of it. */
export function disagreements({ said }) {
  return Object.entries(said).flatMap(([thing, byReader]) =>
    new Set(Object.values(byReader)).size > 1 ? `${thing} is ${JSON.stringify(byReader)}` : [],
  );
}

function wrongStatuses({ jobs, expected }) {
  if (!expected) return [];
  return [
    ...jobs.flatMap(({ key, status }) => (expected.statuses.includes(status) ? [] : `${key} is ${status}`)),
    ...expected.unfinished.map((key) => `${key} has not been bought`),
  ];
}

/** Every reader must show each cell as the plain model has it. A sheet shows only the value. */
function wrongCells({ cells, expected }) {
  return Object.entries(cells).flatMap(([reader, shown]) =>
    Object.entries(expected?.cells ?? {}).flatMap(([name, cell]) => {
      const due = reader === 'results.csv' ? { value: cell.value } : cell;
      if (isDeepStrictEqual(shown[name], due)) return [];
      const what = `${reader} has ${JSON.stringify(shown[name])} for ${name}, and not ${JSON.stringify(due)}`;
      return { isCorrected: 'was' in cell, what };
    }),
  );
}

/** A file that was in the way may have moved to `earlier/`. Any other stays where it is. */
function lostFiles({ usersFiles, hashes }) {
  return usersFiles.flatMap(({ name, hash, isInTheWay }) => {
    const isKept = isInTheWay ? Object.values(hashes).includes(hash) : hashes[name] === hash;
    return isKept ? [] : `the user's ${name} is lost`;
  });
}
