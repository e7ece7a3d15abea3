/** The jobs of a night, and what the model says to each. Every request of a job and its side runs holds its tag. */
import { blocks } from '../../../src/testing/index.js';
import { claimsIn, json, shapeOf, urlToRead } from '../../support/checks.js';
import { kindOf, reportFrom } from '../../support/deep.js';
import { answer } from '../../support/world.js';
import { story } from '../story.js';

const TAG = /job-(\w+)-(\d+)-([a-z]+)/;

/** Every response is this large, so a lost one costs just what the ledger estimates. */
export const OUTPUT_TOKENS = 10_000;
export const USAGE = { inputTokens: 0, outputTokens: OUTPUT_TOKENS, webSearchRequests: 0 };

const pause = ({ turn }) => ({
  content: [blocks.text(`Step ${turn}.`), blocks.search(`query ${turn}`)],
  stop: 'pause_turn',
});

const pageOf = (tag, name) => ({
  url: `https://example.com/${tag}/${name}`,
  title: `${name} of ${tag}`,
  quote: 'The sales rose.',
});
const cited = (tag, ...names) => ({
  content: [
    blocks.search('firm'),
    ...names.flatMap((name) => [blocks.text(`The ${name} rose.`, [pageOf(tag, name)]), blocks.text('\n')]),
  ],
});

function deepScript(request, tag) {
  const kind = kindOf(request);
  if (kind === 'plan') return json({ questions: [`sales of ${tag}`, `debt of ${tag}`] });
  if (kind === 'gaps') return json({ questions: [`staff of ${tag}`] });
  if (kind === 'write') return reportFrom(request);
  return request.turn === 0 ? pause(request) : cited(tag, kind.split(' ')[0]);
}

/** `ends` is how the job ends when nothing goes wrong. */
export const SHAPES = {
  story: { ends: 'completed', script: story },
  refused: {
    ends: 'refused',
    script: (request) => (request.turn === 0 ? pause(request) : answer('', { stop: 'refusal' })),
  },
  capped: { ends: 'aborted', script: pause, job: { limits: { maxContinuations: 2 } } },
  endless: { ends: 'aborted', script: pause, job: { limits: { maxCostUsd: 0.5 } } },
  checked: { ends: 'completed', script: (_, tag) => cited(tag, 'sales', 'debt'), job: { check: true } },
  deep: { ends: 'completed', script: deepScript, job: { deep: { rounds: 1 }, check: true } },
};

export function jobOf(night, number, shape) {
  const tag = `job-${night}-${number}-${shape}`;
  return { id: tag, prompt: `Research ${tag}`, ...SHAPES[shape].job };
}

export function tagIn(text) {
  const [tag, night, , shape] = TAG.exec(text) ?? [];
  return { tag, night, shape };
}

export function replyTo(request) {
  return { ...contentFor(request), usage: USAGE };
}

function contentFor(request) {
  const { tag, shape } = tagIn(request.prompt);
  const url = urlToRead(request);
  if (url) {
    const page = {
      text: 'The sales rose. The debt fell. Findings 1, 2 and 3.',
      retrievedAt: '2026-03-01T00:00:00Z',
    };
    return { content: [blocks.fetch(url, page), blocks.text('done')] };
  }
  if (shapeOf(request) === 'verdicts') return json({ verdicts: claimsIn(request).map(verdictOn) });
  return SHAPES[shape].script(request, tag);
}

function verdictOn(claim, index) {
  const [verdict, quote] = claim.includes('debt')
    ? ['contradicted', 'The debt fell.']
    : ['supported', 'The sales rose.'];
  return { claim: index + 1, verdict, quote };
}
