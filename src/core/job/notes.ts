/**
 * A note is one fact that the user should know before trusting a result. Notes are stored and compared as data, and
 * `render/notes.ts` puts them into words. Results show them to users, so a released kind keeps its name and fields.
 */

export type Note =
  | SettingsNote
  | RequestNote
  | AnswerNote
  | EvidenceNote
  | CellNote
  | DeepNote
  | FollowUpNote
  | EndingNote
  | PoolNote
  | BatchNote
  | DeliveryNote
  | ReviewNote
  | TextNote;

/** A job's settings do less than their author may think. */
export type SettingsNote =
  | { kind: 'tool_sent_as_written'; tool: string; lacks: ToolDefault[] }
  | { kind: 'tool_unrestricted'; tool: string; restricted: string }
  | { kind: 'domain_has_path'; domain: string };

/** What Longhaul adds to a server tool that a job only names. */
export type ToolDefault = 'domains' | 'blockDomains' | 'citations' | 'max_content_tokens' | 'allowed_callers';

/** A request went wrong, or its cost is uncertain. */
export type RequestNote =
  | { kind: 'attempts_lost'; attempts: number; estimatedCostUsd: number }
  | { kind: 'feature_dropped'; feature: DroppedFeature; error: string }
  | { kind: 'file_left_out'; url: string | null; bytes: number }
  | { kind: 'tools_left_out'; provider: string; tools: string[] }
  | { kind: 'last_request_failed'; isWrapUp: boolean; error: string }
  | { kind: 'message_batch_open'; messageBatchId: string | null }
  | { kind: 'model_unpriced'; model: string };

/** A part of the request that the API refused, and that later requests do without. */
export type DroppedFeature =
  | 'model'
  | 'effort'
  | 'output_format'
  | 'container'
  | 'token'
  | 'resumption'
  | 'compaction'
  | 'media'
  | 'thinking'
  | 'cache_mark'
  | 'cache';

/** The answer may not be whole. */
export type AnswerNote =
  | { kind: 'answer_blank' }
  | Shortfall
  | { kind: 'answer_shortened'; words: number; earlierWords: number }
  /** These two are for a job without `answerParts`. */
  | { kind: 'answer_split' }
  | { kind: 'answer_lopsided' }
  | { kind: 'response_cut'; stopReasons: string[]; times: number }
  | { kind: 'schema_mismatch'; problem: string }
  | { kind: 'wrap_up_cut'; stopReason: string };

/** A reason to ask the model, once, to finish its answer. */
export type Shortfall =
  | { kind: 'answer_joined' }
  | { kind: 'expectation_unmet'; words: number; minWords: number; sources: number; minSources: number };

export type EvidenceNote =
  | {
      kind: 'claim_disputed';
      claim: number;
      verdict: 'contradicted' | 'unsupported';
      text: string;
      passage?: string;
    }
  | { kind: 'claims_unchecked'; count: number; why: string }
  /** `neededUsd` is the most that reading them can cost. */
  | { kind: 'pdfs_unread'; count: number; neededUsd: number }
  | { kind: 'lookup_failed'; count: number; errorCodes: string[]; urls: string[] }
  | { kind: 'quotes_untraced'; count: number }
  | { kind: 'nothing_cited' };

export type CellNote =
  | { kind: 'cell_wrong_type'; column: string; said: string; type: string }
  | { kind: 'cell_conflict'; column: string; value: string; found: string }
  | { kind: 'cells_not_filled'; columns: string[]; why: string }
  | { kind: 'cells_could_not_look'; columns: string[] }
  | { kind: 'cells_did_not_look'; columns: string[] }
  | { kind: 'cells_without_evidence'; columns: string[] }
  /** The check did not find that the value follows from its claims. */
  | { kind: 'cell_not_confirmed'; column: string; value: string; verdict: string; why: string }
  | { kind: 'repair_found_nothing'; columns: string[] }
  | { kind: 'repair_unfinished'; columns: string[]; why: string };

export type DeepNote =
  | { kind: 'branch_lookup_failed'; question: string; count: number; errorCodes: string[] }
  | { kind: 'branch_refused'; question: string }
  | { kind: 'branch_context_full'; question: string }
  | { kind: 'branch_used_its_share'; question: string }
  | { kind: 'question_dropped'; question: string }
  | { kind: 'gap_search_failed'; why: string }
  | { kind: 'gap_search_unfunded' }
  | { kind: 'duplicates_unjudged'; why: string }
  | { kind: 'report_without_sources' };

/** What the research behind a follow-up's answer lacks. */
export type FollowUpNote =
  | { kind: 'questions_not_covered'; questions: string[] }
  | { kind: 'jobs_without_answer'; jobs: string[] }
  | { kind: 'jobs_with_failed_lookups'; jobs: string[] };

/** Something went wrong while a run was ending. */
export type EndingNote =
  | { kind: 'file_not_saved'; fileId: string; error: string }
  | { kind: 'side_runs_unreadable'; error: string }
  | { kind: 'tasks_failed'; error: string }
  | { kind: 'message_batch_not_cancelled'; error: string }
  | { kind: 'outage'; lastedMs: number; error: string };

/** Workflows make these, so they are in Temporal's histories, and hold no text of a prompt or an answer. */
export type PoolNote =
  | { kind: 'budget_ran_out' }
  | { kind: 'budget_limits_concurrency' }
  | { kind: 'no_result'; id: string; error: string }
  | { kind: 'source_failed'; error: string }
  | HaltNote
  | CapNote
  | TextNote;

/** A monthly cap has stopped work, or four fifths of it are spent. `tag` is null for the cap on all work. */
export interface CapNote {
  kind: 'spend_cap_reached' | 'spend_cap_near';
  tag: string | null;
  capUsd: number;
}

export interface HaltNote {
  kind: 'halted';
  failures: number;
  /** The last job's reason for failing, or `lost_attempts` or `outage`. */
  reason: string;
  error: string;
}

export type BatchNote =
  | { kind: 'batch_failed'; error: string }
  /** `batch` is null if the record that named it is damaged. */
  | { kind: 'earlier_batch_unreadable'; batch: string | null; problem: string }
  | { kind: 'corrected_column_changed'; column: string; count: number }
  | { kind: 'corrected_column_gone'; column: string; count: number }
  | { kind: 'corrected_rows_changed'; count: number }
  /** `batch` is the file's last one, which ran under `tag`. */
  | { kind: 'corrected_under_other_tag'; batch: string; tag: string | null; count: number }
  | { kind: 'nights_missed'; count: number; first: string; last: string }
  | { kind: 'schedule_files_changed'; schedule: string; file: string; changed: string[] }
  | { kind: 'first_jobs_only'; jobs: number; costUsd: number; left: number; estimatedTotalUsd: number };

export type DeliveryNote =
  | { kind: 'folder_not_written'; error: string }
  | { kind: 'webhook_failed'; error: string }
  | { kind: 'command_gone'; id: string; folder: string }
  /** `files` names the first of them, as they are now called in `folder`. */
  | { kind: 'files_kept' | 'stale_files_moved'; folder: string; count: number; files: string[] }
  | { kind: 'sheet_kept'; batch: string; path: string };

/** Part of a sheet that a person handed back was not used. */
export type ReviewNote =
  | { kind: 'sheet_rows_unknown'; path: string; batch: string; lines: number[] }
  | { kind: 'sheet_columns_unknown'; path: string; batch: string; columns: string[] }
  | { kind: 'sheet_outdated'; path: string; cells: number }
  /** The sheet may be older than these corrections, which it would change or undo. */
  | { kind: 'sheet_lacks_corrections'; path: string; batch: string; cells: number };

/** A warning that 0.1.0 or 0.2.0 stored as a sentence. Nothing new makes one. */
export interface TextNote {
  kind: 'text';
  text: string;
}

export function textNotes(warnings: string[] = []): TextNote[] {
  return warnings.map((text) => ({ kind: 'text', text }));
}

export function hasNote(notes: readonly Note[] | undefined, kind: Note['kind']): boolean {
  return notes?.some((note) => note.kind === kind) ?? false;
}
