/**
 * Keeps free text, such as an error that quotes a prompt, from being read on a server that other people can read.
 * It is sealed as it leaves an activity, carried by the workflow, and opened as it enters the next one.
 */
import { ApplicationFailure } from '@temporalio/activity';
import type { SealedText } from '../store/sealed-text.js';

/** Ids, statuses and reasons, by which workflows steer. */
const NAME = /^[\w.:-]*$/;
/** Fields in which even one word is the user's or the model's. */
const ALWAYS_TEXT = new Set(['error', 'key', 'notes', 'stopSequence', 'title', 'warnings']);
/** Tags, and the fields that are filled only as far as the run's previews allow. */
const MEANT_TO_BE_READ = new Set(['tag', 'searchTag', 'label', 'details', 'preview', 'queries', 'question']);
/** Failures in our own words, which must be readable when the store is not. */
const PLAIN_FAILURES = ['store', 'wrong_store', 'not_in_store', 'superseded'];

type Activity<Input, Output> = (input: Input) => Promise<Output>;

/** Input is always opened, since another worker may have sealed it. */
export function withholding<Input, Output>(
  activity: Activity<Input, Output>,
  texts: SealedText,
  sealsOutput: boolean,
): Activity<Input, Output> {
  return async (sealedInput) => {
    const input = await texts.open(sealedInput);
    if (!sealsOutput) return activity(input);
    const output = await activity(input).catch(async (error: unknown) => {
      throw await sealedFailure(error, texts);
    });
    return (await sealed(output, texts, false)) as Output;
  };
}

async function sealed(value: unknown, texts: SealedText, isText: boolean): Promise<unknown> {
  if (typeof value === 'string') return isText || !NAME.test(value) ? texts.seal(value) : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return Promise.all(value.map((item) => sealed(item, texts, isText)));
  const copy: Record<string, unknown> = {};
  for (const [name, field] of Object.entries(value)) {
    const staysReadable = MEANT_TO_BE_READ.has(name) && !isText;
    copy[name] = staysReadable ? field : await sealed(field, texts, isText || ALWAYS_TEXT.has(name));
  }
  return copy;
}

/** The stack and the cause quote the message, so they are left behind. */
async function sealedFailure(error: unknown, texts: SealedText): Promise<unknown> {
  if (!(error instanceof ApplicationFailure) || PLAIN_FAILURES.includes(error.type ?? '')) return error;
  return ApplicationFailure.create({
    message: await texts.seal(error.message),
    type: error.type ?? undefined,
    nonRetryable: error.nonRetryable ?? false,
    nextRetryDelay: error.nextRetryDelay ?? undefined,
  });
}
