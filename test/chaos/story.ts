import { blocks } from '../../src/testing/index.js';
import { answer } from '../support/world.js';

export const TURNS = 4;

/** Text that is in the response of this turn, and so in every later request. */
export const markOf = (turn) => `Finding ${turn}.`;

/** Two pauses, a cut and an end. The end lists the marks that it was sent, so a damaged conversation changes it. */
export function story({ turn, body }) {
  const mark = blocks.text(markOf(turn));
  if (turn < 2) return { content: [mark, blocks.search(`query ${turn}`)], stop: 'pause_turn' };
  if (turn === 2) return { content: [mark, blocks.text(' So far, ')], stop: 'max_tokens' };
  const seen = JSON.stringify(body.messages).match(/Finding \d/g);
  return answer(`all is known from ${seen.join(', ')}; ${markOf(turn)}`);
}
