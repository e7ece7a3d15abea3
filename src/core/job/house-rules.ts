/** The text that Longhaul adds to a job's system prompt and messages, and how to take it out again. */
import type { BetaMessageParam } from '@anthropic-ai/sdk/resources/beta';
import { isBlank } from '../text.js';
import { type Column, describeType } from './columns.js';
import type { FrozenJob, RequestParams } from './job.js';
import { systemTextOf } from './question.js';

/** Every release begins its rules like this, after the user's own system prompt. */
const RULES_BEGIN = /(?:^|\n\n)Today's date is (\d{4}-\d\d-\d\d)\. Nobody is there to answer questions\./;

const URL_IN_TEXT = /\bhttps?:\/\/[^\s<>"]+|\b(?:[\p{L}\p{N}-]+\.)+[a-z]{2,}\b/iu;

export function withHouseRules(
  system: RequestParams['system'],
  date: string,
  columns?: Column[],
): RequestParams['system'] {
  const rules =
    `Today's date is ${date}. Nobody is there to answer questions. ` +
    'Write your whole answer after your last tool call, because only that part is delivered.' +
    (columns ? `\n\n${columnsRule(columns)}` : '');
  if (Array.isArray(system)) return [...system, { type: 'text', text: rules }];
  return system === undefined || isBlank(system) ? rules : `${system}\n\n${rules}`;
}

/** `web_fetch` takes no address from the system prompt, so the columns that name one are repeated in a user message. */
export function withColumnPages(messages: BetaMessageParam[], columns: Column[] = []): BetaMessageParam[] {
  const note = pagesNote(columns);
  return note === undefined ? messages : withLastWord(messages, note);
}

/** Adds a text to the last user message. */
export function withLastWord(messages: BetaMessageParam[], text: string): BetaMessageParam[] {
  const last = messages.findLastIndex(({ role }) => role === 'user');
  return messages.map((message, index) => {
    if (index !== last || message.role !== 'user') return message;
    const { content } = message;
    const blocks = typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content;
    return { ...message, content: [...blocks, { type: 'text', text }] };
  });
}

/** A frozen job with the system prompt and the messages that its user wrote. */
export function asWritten(job: FrozenJob): FrozenJob {
  const { params, columns = [] } = job;
  const { system = '' } = params;
  const note = pagesNote(columns);
  const written = {
    system:
      typeof system === 'string'
        ? system.split(RULES_BEGIN)[0]
        : system.filter(({ text }) => !RULES_BEGIN.test(text)),
    messages: params.messages.map((message) =>
      message.role === 'user' && Array.isArray(message.content)
        ? {
            ...message,
            content: message.content.filter((block) => block.type !== 'text' || block.text !== note),
          }
        : message,
    ),
  };
  return { ...job, params: { ...params, ...written } };
}

export function dateToldTo(job: FrozenJob): string | undefined {
  return RULES_BEGIN.exec(systemTextOf(job))?.[1];
}

/** For a side run that plans or writes for a job: the user's system prompt, and the columns. Freezing adds the date. */
export function briefOf(job: FrozenJob): string {
  const own = systemTextOf(asWritten(job));
  return [own, job.columns && columnsRule(job.columns)].filter(Boolean).join('\n\n');
}

/** The system prompt for a side run that researches a part of the job. It names only these `columns`, if any. */
export function systemForPart(
  job: FrozenJob,
  date = dateToldTo(job),
  columns?: Column[],
): RequestParams['system'] {
  return date === undefined ? job.params.system : withHouseRules(asWritten(job).params.system, date, columns);
}

export function columnList(columns: Column[]): string {
  return columns
    .map(
      ({ name, type, description }) =>
        `- ${name} (${describeType(type)})${description && `: ${description}`}`,
    )
    .join('\n');
}

function columnsRule(columns: Column[]): string {
  return (
    'A table will be filled from your answer. Research each of these columns, and state its value in a sentence ' +
    'that cites its source. Where you found nothing, say so, and say if that is because a search or a page failed.\n' +
    columnList(columns)
  );
}

function pagesNote(columns: Column[]): string | undefined {
  const naming = columns.filter(({ description }) => URL_IN_TEXT.test(description));
  return naming.length > 0
    ? `These columns name pages that you may fetch:\n${columnList(naming)}`
    : undefined;
}
