// The one client tool, which every contender offers.
export const LOOK_UP = {
  name: 'look_up',
  description: 'Looks a topic up.',
  inputSchema: { type: 'object', properties: { topic: { type: 'string' } }, required: ['topic'] },
};

export let toolRuns = 0;

export async function lookUp({ topic }) {
  toolRuns += 1;
  return `Notes on ${topic}.`;
}
