// What the model does, as a function of the prompt's sizes and the request's turn.
import { blocks } from 'longhaul/testing';

const ANSWER = 'The whole answer.';
const answer = { content: [blocks.text(ANSWER)] };
const lookUp = (turn) => blocks.toolUse('look_up', { topic: `topic ${turn}` });
const search = (turn, kilobytes) => blocks.search(`query ${turn}`, { bytes: kilobytes * 1000 });
const pause = (turn) => ({ content: [blocks.text('Searching.'), search(turn, 0)], stop: 'pause_turn' });

/** 1 KB of an answer, with its citation. */
function claim(number) {
  const text = `Finding ${number}: `.padEnd(1000, 'some plain words ');
  const source = { url: `https://example.com/${number}`, title: `Page ${number}`, quote: text.slice(0, 150) };
  return blocks.text(`${text}\n\n`, [source]);
}

/** Research is mostly search results. It goes on by a tool call, since not every contender continues a pause. */
const toolStep = (turn, kilobytes) => ({
  content: [...(kilobytes ? [search(turn, kilobytes)] : []), blocks.text('Looking it up.'), lookUp(turn)],
});

/**
 * `isRepeat`: this turn has been asked for before. `hold` keeps a response open until the benchmark releases it.
 * @type {Record<string, (request: { turn: number, steps: number, kilobytes: number, isRepeat: boolean, hold: () => Promise<void> }) => import('longhaul/testing').Step>}
 */
export const SCRIPTS = {
  tools: ({ turn, steps, kilobytes }) => (turn < steps ? toolStep(turn, kilobytes) : answer),
  pauses: ({ turn, steps }) => (turn < steps ? pause(turn) : answer),
  'long answer': () => ({ content: Array.from({ length: 20 }, (_, number) => claim(number)) }),
  sized: ({ turn, steps, usage }) => ({ ...(turn < steps ? pause(turn) : answer), usage }),
  crowd: ({ turn, kilobytes, hold }) =>
    turn === 0
      ? toolStep(turn, kilobytes)
      : { content: [blocks.text(`${ANSWER} `.repeat(100))], delayMs: 250, midStream: hold },

  pause: ({ turn }) => (turn === 0 ? pause(turn) : answer),
  'endless pause': ({ turn }) => pause(turn),
  'cut text': ({ turn }) => ({
    content: [blocks.text(turn === 0 ? 'The whole' : ' answer.')],
    cut: turn === 0,
  }),
  'cut tool call': ({ turn }) => (turn === 0 ? { ...toolStep(turn), cut: true } : answer),
  refusal: () => ({ content: [blocks.text('The whole')], stop: 'refusal' }),
  529: ({ isRepeat }) => (isRepeat ? answer : { error: 529 }),
  'broken stream': ({ isRepeat }) =>
    isRepeat ? answer : { content: [blocks.text('The whole')], fault: 'reset' },
  400: () => ({ error: 400, message: 'Bad request' }),
  kill: ({ turn, isRepeat, hold }) =>
    turn === 0 ? toolStep(turn) : { ...answer, midStream: isRepeat ? undefined : hold },
};
