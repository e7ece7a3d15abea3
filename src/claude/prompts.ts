/**
 * What Longhaul itself says to the model. These texts are stored with their requests, so they can be reworded freely.
 */
import { wasCutInCall } from '../core/conversation/blocks.js';
import type { RunState } from '../core/log/run-state.js';

const QUOTED_CHARACTERS = 200;

export const NUDGE = 'Your last response had no answer in it. Write your whole answer now.';

export const WRAP_UP =
  'This job has reached its limit, so no more tools can be used. Write up what you have found so far, ' +
  'with sources, and say clearly what is still open or unchecked.';

export const AFTER_BLANK = 'An earlier try at this gave no text. Think briefly, and begin writing at once.';

export const SANDBOX_GONE =
  'The code sandbox has expired, with its files and the call that was running in it. Redo what you still need, and go on.';

/** Unlike the others, these are not stored. Rewording them would break the signatures of stored runs. */
export const MEDIA_REFUSED = {
  image:
    '[An image was here. The API refused it, so you cannot see it. Say so if it matters to your answer.]',
  document: '[The API refused this document, so you cannot read it. Say so if it matters to your answer.]',
};

export const FORMAT_SYSTEM =
  'You turn a finished piece of research into JSON. Use only what it says, and add nothing of your own.';

const CUT_IN_CALL =
  'Your last response was cut off inside a tool call, and none of its unanswered calls ran. ' +
  'Make those you still need again, with shorter input. Then write your whole answer, from its beginning.';

const CUT_BEFORE_TEXT = 'Your last response was cut off. Go on from where you were, and think more briefly.';

export function goOn({ conversation: { carried, transcript } }: RunState): string {
  const last = carried.at(-1)?.message;
  if (last && wasCutInCall(last)) return CUT_IN_CALL;
  if (transcript.isBlank) return CUT_BEFORE_TEXT;
  return (
    `Your last response was cut off. Its text ended with:\n\n<tail>${transcript.tail(QUOTED_CHARACTERS).toWellFormed()}</tail>\n\n` +
    'Write exactly what follows, from the very next character, with no preamble and no repetition. ' +
    'If you have to use a tool first, write your whole answer after it, from its beginning.'
  );
}

export function finish({ conversation: { carried } }: RunState): string {
  const again =
    'Write your whole answer now, from its beginning and with its citations, and add no remark about this.';
  const shortfall = carried.at(-1)?.shortfall;
  if (shortfall?.kind !== 'expectation_unmet')
    return `You wrote some text before your last tool call and some after it, and only one text can be delivered. ${again} Leave out nothing that belongs in it.`;
  const { words, minWords, sources, minSources } = shortfall;
  return [
    ...(words < minWords ? [`Your answer has ${words} words, and needs at least ${minWords}.`] : []),
    ...(sources < minSources
      ? [`It cites ${sources} different sources, and needs at least ${minSources}.`]
      : []),
    'Research more first if you have to, and never pad or invent.',
    again,
  ].join(' ');
}

/** Takes the place of an output format that the API has refused. It is not stored, so it must not be reworded. */
export function schemaRule(schema: object): string {
  return `Your final answer is one JSON object that matches this JSON Schema, with no other text and no code fence:\n${JSON.stringify(schema)}`;
}

export function formatRequest(task: string, findings: string): string {
  return `<task>\n${task}\n</task>\n\n<research>\n${findings}\n</research>\n\nGive the result of the task as JSON.`;
}
