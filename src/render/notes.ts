/** Puts notes into words. No other code words a note, and no code reads these sentences. */
import type { CapNote, DroppedFeature, HaltNote, Note, ToolDefault } from '../core/job/notes.js';
import { dollars, duration, excerpt, plural } from '../core/text.js';
import { shellWord } from './printable.js';

const LONGEST_WARNING = 2000;
const LONGEST_LIST = 20;

const TOOL_DEFAULTS: Record<ToolDefault, string> = {
  domains: '"domains" does not apply to it',
  blockDomains: '"blockDomains" does not apply to it',
  citations: 'without citations: { enabled: true }, fetched pages are not cited',
  max_content_tokens: 'without max_content_tokens, a page has no limit',
  allowed_callers: 'without allowed_callers: [direct], the answer may have no citations',
};

const DROPPED_FEATURES: Record<DroppedFeature, string> = {
  model:
    "The API does not serve the cheap model, so the job's own model did that work, at its higher price. Name another with LONGHAUL_CHEAP_MODEL",
  effort: 'The API refused an effort level, so the run went on without one',
  output_format:
    'The API refused the output format, so the schema was given in the prompt, and the JSON checked against it',
  container: 'The code container had expired or kept failing, so the run went on without it and its files',
  token: 'A resumption token was refused, so a plain continuation was used',
  resumption: 'The API refused resumption, so the run went on without it',
  compaction: 'The API refused compaction, so the run went on without it',
  media: 'The API refused an image or a document, so the model was given a note in its place',
  thinking: "The API refused the model's earlier thinking, so the run went on without it",
  cache_mark: 'The API refused a second cache mark, so the run went on with one',
  cache: 'The API refused prompt caching, so the run went on without it',
};

/** Going without one of these features changes a run's cost, but not its answer. */
const HARMLESS_TO_DROP: DroppedFeature[] = [
  'effort',
  'output_format',
  'token',
  'resumption',
  'compaction',
  'cache',
  'cache_mark',
];

/** Adds `warnings`, which are the `notes` in words. */
export function withWarnings<T extends { notes: Note[] }>(value: T): T & { warnings: string[] } {
  return { ...value, warnings: value.notes.map(describeNote) };
}

/** Always one line, because a note can quote a server or a model, whose text must not pass for a line of ours. */
export function describeNote(note: Note): string {
  return excerpt(sentenceOf(note), LONGEST_WARNING);
}

/** Whether the note is about something that did not affect the answer. Any other note needs attention. */
export function isHarmless(note: Note): boolean {
  if (note.kind === 'feature_dropped') return HARMLESS_TO_DROP.includes(note.feature);
  return [
    'attempts_lost',
    'repair_found_nothing',
    'tools_left_out',
    'files_kept',
    'sheet_kept',
    'stale_files_moved',
  ].includes(note.kind);
}

function sentenceOf(note: Note): string {
  switch (note.kind) {
    case 'tool_sent_as_written':
      return `The ${note.tool} tool object is sent as written: ${note.lacks.map((lack) => TOOL_DEFAULTS[lack]).join('; ')}.`;
    case 'tool_unrestricted':
      return `Only ${note.restricted} is restricted, so ${note.tool} can reach any site. The job keys "domains" and "blockDomains" restrict both.`;
    case 'domain_has_path':
      return `${note.domain} has a path, so it matches searches but never a fetch.`;

    case 'attempts_lost':
      return `${plural(note.attempts, 'attempt')} gave no segment and may have been billed. Limits count ${dollars(note.estimatedCostUsd)} for that.`;
    case 'feature_dropped':
      return `${DROPPED_FEATURES[note.feature]} (${note.error}).`;
    case 'file_left_out':
      return `The request had grown too large, so the run went on without ${note.url ?? 'a file from a tool'} (${(note.bytes / 1e6).toFixed(1)} MB).`;
    case 'tools_left_out':
      return `${note.provider} has no ${note.tools.join(' or ').replaceAll('_', ' ')}, so the job ran without.`;
    case 'last_request_failed':
      return `The last ${note.isWrapUp ? 'wrap-up call' : 'request'} failed: ${note.error}`;
    case 'message_batch_open':
      return `The Message Batch ${note.messageBatchId ?? 'with its last request'} may still be running. Resuming the run collects it.`;
    case 'model_unpriced':
      return `There is no price for the model ${note.model}, so it was charged at the most expensive known rates. See LONGHAUL_PRICES.`;

    case 'answer_blank':
      return 'The stop sequence came before any answer, so the answer is blank.';
    case 'answer_joined':
      return 'The model wrote its answer in parts, with tools between them. All are kept, so one may be a draft or a remark.';
    case 'answer_shortened':
      return `Asked for its whole answer, the model wrote ${plural(note.words, 'word')} in place of ${note.earlierWords}. "text" holds both.`;
    case 'expectation_unmet':
      return `The answer has ${describeUnmet(note)}.`;
    case 'answer_split':
      return 'The model used a tool after its text was cut, so "answer" may lack its beginning. "text" and the Markdown hold all of it.';
    case 'answer_lopsided':
      return 'Far more text was written before the last tool call than after it. "text" and the Markdown hold all of it.';
    case 'response_cut':
      return `The response was cut by ${note.stopReasons.join(' and ')} ${plural(note.times, 'time')} and continued. Check the joins.`;
    case 'schema_mismatch':
      return `The output does not match the schema: ${note.problem}.`;
    case 'wrap_up_cut':
      return `The wrap-up call stopped with ${note.stopReason}, so its write-up is not whole.`;

    case 'claim_disputed': {
      const claim = `Claim ${note.claim}, "${excerpt(note.text, 160).replace(/\.$/, '')}",`;
      if (note.verdict === 'unsupported') return `${claim} is unsupported: its source does not say so.`;
      return `${claim} is contradicted.${note.passage ? ` The source says: "${excerpt(note.passage, 300)}"` : ''}`;
    }
    case 'claims_unchecked':
      return `${plural(note.count, 'claim is', 'claims are')} unchecked. ${excerpt(note.why, 300)}`;
    case 'pdfs_unread':
      return `The check did not read ${plural(note.count, 'source that may be a PDF', 'sources that may be PDFs')}. The API puts no limit on a PDF, so that could cost up to ${dollars(note.neededUsd)}, and less was left.`;
    case 'lookup_failed':
      return `${plural(note.count, 'lookup')} failed (${codesOf(note)}), so the answer may have gaps.`;
    case 'quotes_untraced':
      return `The source of ${plural(note.count, 'quote')} is unknown: it could not be traced to one page.`;
    case 'nothing_cited':
      return 'The run searched the web, but its answer cites nothing, so it cannot be checked against a source.';

    case 'cell_wrong_type':
      return `The cell "${note.column}" is empty, because ${note.said} is not of its type (${note.type}).`;
    case 'cell_conflict':
      return `The cell "${note.column}" was corrected to ${excerpt(note.value, 100)}, and later research found ${excerpt(note.found, 100)}. The correction stays. To accept the new value, type it in and run longhaul correct.`;
    case 'cells_not_filled':
      return `Cells were not filled, because the request for them ${note.why}: ${columnsOf(note)}.`;
    case 'cells_could_not_look':
      return `The research could not look for ${columnsOf(note)}.`;
    case 'cells_did_not_look':
      return `The research made no lookup, so nobody has looked for ${columnsOf(note)}.`;
    case 'cell_not_confirmed':
      return `The value ${excerpt(note.value, 100)} of "${note.column}" is ${note.verdict}: it may not follow from its claims. ${note.why}`.trim();
    case 'repair_found_nothing':
      return `A repair found nothing better for ${columnsOf(note)}.`;
    case 'repair_unfinished':
      return `The repair of ${columnsOf(note)} ${note.why}.`;
    case 'cells_without_evidence':
      return `No cited claim states the value of ${columnsOf(note)}.`;

    case 'branch_lookup_failed':
      return `${branchOf(note)} had ${plural(note.count, 'failed lookup')} (${codesOf(note)}), so the report may have gaps.`;
    case 'branch_refused':
      return `${branchOf(note)} was refused, so the report does not cover it.`;
    case 'branch_context_full':
      return `${branchOf(note)} filled its context window, so the report has only what it had cited by then.`;
    case 'branch_used_its_share':
      return `${branchOf(note)} used up its share, and wrote up what it had.`;
    case 'question_dropped':
      return `There was no branch or money left for: ${excerpt(note.question, 200)}`;
    case 'gap_search_failed':
      return `The look for gaps ${note.why}.`;
    case 'duplicates_unjudged':
      return `The look for duplicates ${note.why}, so the list may hold one thing under two names.`;
    case 'gap_search_unfunded':
      return 'No money was left to look for gaps in the research.';
    case 'report_without_sources':
      return 'The research cited no source, so the report cannot be checked against one.';

    case 'questions_not_covered':
      return `The research behind this answer does not cover: ${listOf(note.questions)}.`;
    case 'jobs_without_answer':
      return `${plural(note.jobs.length, 'job has', 'jobs have')} no answer, and so no part in this one: ${listOf(note.jobs)}.`;
    case 'jobs_with_failed_lookups':
      return `${plural(note.jobs.length, 'job has', 'jobs have')} failed lookups, and may lack what was asked: ${listOf(note.jobs)}.`;

    case 'file_not_saved':
      return `The file ${note.fileId} was not saved (${note.error}). The Files API may still have it.`;
    case 'side_runs_unreadable':
      return `Its side runs could not be read: ${note.error}`;
    case 'tasks_failed':
      return `The work after the answer failed: ${note.error}`;
    case 'message_batch_not_cancelled':
      return `The Message Batch could not be cancelled: ${note.error}`;
    case 'outage':
      return `The API had been failing for ${duration(note.lastedMs)} when the wall budget ran out: ${note.error}`;

    case 'spend_cap_near':
      return `At least 80% of ${capName(note)} is spent. See longhaul spend.`;
    case 'spend_cap_reached':
      return `Work has stopped at ${capName(note)}. Resume it next month, or raise the cap first: longhaul spend cap USD${note.tag === null ? '' : ` --tag ${note.tag}`}`;
    case 'budget_ran_out':
      return 'The budget ran out before every job had run. Raise --budget to continue.';
    case 'budget_limits_concurrency':
      return "Fewer jobs ran at once than --concurrency allows, because a job starts only when its whole cost limit fits in the budget. Lower the jobs' --max-cost or raise --budget.";
    case 'no_result':
      return `${note.id} ended without a result: ${note.error}`;
    case 'source_failed':
      return `No more jobs were started: ${note.error}`;
    case 'halted':
      return describeHalt(note);
    case 'earlier_batch_unreadable':
      return `Nothing of ${note.batch ?? 'an earlier batch'} could be reused or compared with. ${note.problem}`;
    case 'corrected_column_changed':
      return `The column "${excerpt(note.column, 100)}" has a new description or type, so this table leaves out its ${plural(note.count, 'correction')}. Change it back, or correct the new values.`;
    case 'corrected_column_gone':
      return `The column "${excerpt(note.column, 100)}" is gone, so this table leaves out its ${plural(note.count, 'correction')}. A renamed column is recognised only by an unchanged description that no other has had. Bring it back, or correct the new values.`;
    case 'corrected_rows_changed':
      return `This table leaves out ${plural(note.count, 'correction')} of rows that have been edited or removed. Corrections made under a --key outlast edits of the other cells.`;
    case 'corrected_under_other_tag':
      return `This table leaves out ${plural(note.count, 'correction')} that its file has ${note.tag === null ? 'without a tag' : `under the tag ${note.tag}`}. To bring corrections along, run \`longhaul batch\` on the file once, with --reuse ${note.batch} and its present tag and columns. With --first 1, that researches at most one row.`;
    case 'nights_missed':
      return note.count === 1
        ? `The night that was due at ${note.last} did not run.`
        : `${note.count} nights did not run. They were due from ${note.first} to ${note.last}.`;
    case 'schedule_files_changed':
      return `${note.changed.join(' and ')} changed after the schedule had read it, so its nights still run the earlier jobs. To take the edit: longhaul schedule update ${note.schedule} ${shellWord(note.file)}`;
    case 'first_jobs_only':
      return `Only the first jobs ran: ${plural(note.jobs, 'job')} cost ${dollars(note.costUsd)}. With the other ${note.left}, the batch would cost about ${dollars(note.estimatedTotalUsd)}. To run them, leave out --first.`;

    case 'command_gone':
      return `The command that was to write the files had gone. To write them: longhaul report ${note.id} --out ${shellWord(note.folder)}`;
    case 'files_kept':
      return `Kept in ${note.folder}, because Longhaul did not write them or they may have been edited: ${filesOf(note)}.`;
    case 'sheet_kept':
      return `To keep the cells that you changed: longhaul correct ${note.batch} ${shellWord(note.path)}`;
    case 'sheet_rows_unknown':
      return `${note.path}: passed over, because they are not rows of ${note.batch}: ${note.lines.length === 1 ? 'row' : 'rows'} ${listOf(note.lines.map(String))}.`;
    case 'sheet_columns_unknown':
      return `${note.path}: passed over, because ${note.batch} has no such column: ${listOf(note.columns.map((name) => `"${name}"`))}. To keep edits there, give the id of the batch that wrote the sheet.`;
    case 'sheet_lacks_corrections':
      return `${note.path} has an earlier value in ${plural(note.cells, 'corrected cell')}, as an old copy would, so the table keeps its own. To change or undo a correction, edit a new sheet: longhaul report ${note.batch}`;
    case 'sheet_outdated':
      return `${note.path} is older than the table in ${plural(note.cells, 'cell')} that nobody edited. The table keeps its newer values there.`;
    case 'stale_files_moved':
      return `Moved to ${note.folder}, because they are earlier results: ${filesOf(note)}.`;

    case 'batch_failed':
    case 'folder_not_written':
    case 'webhook_failed':
      return note.error;
    case 'text':
      return note.text;
  }
}

function describeUnmet(note: Extract<Note, { kind: 'expectation_unmet' }>): string {
  const { words, minWords, sources, minSources } = note;
  return [
    ...(words < minWords ? [`${plural(words, 'word')} of the ${minWords} expected`] : []),
    ...(sources < minSources ? [`${plural(sources, 'cited source')} of the ${minSources} expected`] : []),
  ].join(', and ');
}

function describeHalt({ failures, reason, error }: HaltNote): string {
  if (reason === 'outage')
    return `No more jobs were started, because the API kept failing for as long as a job's wall budget: ${error}`;
  if (reason === 'lost_attempts')
    return `No more jobs were started after ${failures} in a row got only responses that broke off, which may have been billed. Check the network and any gateway. ${error}`;
  return `No more jobs were started after ${failures} ${reason} failures in a row: ${error}`;
}

function branchOf({ question }: { question: string }): string {
  return `The branch "${excerpt(question, 120)}"`;
}

function codesOf({ errorCodes }: { errorCodes: string[] }): string {
  return excerpt(errorCodes.join(', '), 100);
}

function columnsOf({ columns }: { columns: string[] }): string {
  return excerpt(columns.map((column) => `"${column}"`).join(', '), 300);
}

function filesOf({ count, files }: { count: number; files: string[] }): string {
  return files.join(', ') + (count > files.length ? ` and ${count - files.length} more` : '');
}

function listOf(names: string[]): string {
  const shown = names.slice(0, LONGEST_LIST).map((name) => excerpt(name, 80));
  return `${shown.join(', ')}${names.length > LONGEST_LIST ? ' and more' : ''}`;
}

export function capName({ tag, capUsd }: Pick<CapNote, 'tag' | 'capUsd'>): string {
  return `the monthly cap of ${dollars(capUsd)}${tag === null ? '' : ` for ${tag}`}`;
}
