/** The records that say which table is to follow a list, so that any process can start it. */
import type { Job } from '../job/job.js';

/** What the latest `find` or `resume` asked for. */
export interface TableRequest {
  /** The settings of each row. Without them, no table follows. */
  row?: Job;
  /** For the search and all its tables together. */
  budgetUsd: number;
  /** A user asked to go on, so a table that was cancelled goes on too. */
  resumed?: true;
  out?: string;
  clientOut?: string;
  webhook?: string;
  toolsModule?: string;
  toolNames?: string[];
}

export type ListTableRecord =
  | { type: 'table_request'; request: TableRequest }
  /** The request has been met by the batch `id`, or without one has been cancelled. */
  | { type: 'table_settled'; id?: string };
