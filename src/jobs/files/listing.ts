/** What a batch file holds, before defaults are applied and anything is checked. */
export interface Listing {
  defaults?: Record<string, unknown>;
  entries: Entry[];
}

export interface Entry {
  line: number;
  /** A prompt or a mapping, if the file is right. */
  item: unknown;
}

export interface Reading {
  path: string;
  /** The prompt of jobs that have none, if the command gave one. */
  template: string | undefined;
  warn: (message: string) => void;
}
