/** What a batch file holds, before defaults are applied and anything is checked. */
export interface Listing {
  defaults?: Record<string, unknown>;
  entries: Entry[];
}

export interface Entry {
  line: number;
  /** A prompt or a mapping, if the file is right. */
  item: unknown;
  /** Titles and cells as the user wrote them, in order, if the file is a table or JSON Lines. */
  cells?: [string, string][];
}

export interface ReadRequest {
  path: string;
  /** The prompt of jobs that have none, if the command gave one. */
  template: string | undefined;
  /** The paths that every job attaches, which may hold placeholders. */
  attachments: string[];
  /** The command asks for columns, so a row needs no prompt. */
  hasColumns: boolean;
  /** The column that names the jobs, if the command gave one. */
  key: string | undefined;
  warn: (message: string) => void;
  inform: (message: string) => void;
}
