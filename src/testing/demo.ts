/** Made-up research runs for `--demo`. A run's place comes from its conversation, so it survives a restart. */
import { appendFileSync, mkdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { blocks } from './blocks.js';
import { answerBlocks, outcomesFor, seedOf } from './demo-answers.js';
import { demoSideRun } from './demo-side-runs.js';
import { type Finding, NOTICE, type Page, pageText } from './demo-world.js';
import { toolsOf } from './parameter-rules.js';
import { exampleFor, type Schema } from './schema-example.js';
import type { Block, Reply, SimulatedRequest, Step } from './types.js';

const SCRIPTED_ERROR = 'This demo job was scripted to be rejected. Remove "(demo: error)" from its prompt.';
const EVENT_DELAY_MS = 35;

const ANGLES = [
  'overview',
  'latest changes',
  'official figures',
  'criticism',
  'case studies',
  'outlook',
  'costs',
];

const overloadedPrompts = new Set<string>();

let looks = 0;

/** The demo's script. The figure that grows from night to night starts again in each process. */
export function demoScript(request: SimulatedRequest): Step {
  return demoSideRun(request) ?? demoResearch(request, () => looks++);
}

/** `demoScript` for several processes. Two nights send the same requests, so the size of a file counts the nights. */
export function lastingDemoScript(counter: string): (request: SimulatedRequest) => Step {
  const earlierLooks = (): number => {
    mkdirSync(dirname(counter), { recursive: true });
    appendFileSync(counter, '.');
    return statSync(counter).size - 1;
  };
  return (request) => demoSideRun(request) ?? demoResearch(request, earlierLooks);
}

function demoResearch(request: SimulatedRequest, earlierLooks: () => number): Step {
  const { prompt, turn, body } = request;
  const play = /\(demo: ([a-z ]+)\)/.exec(prompt)?.[1];
  const seed = seedOf(prompt);
  const topic = topicOf(prompt);
  const findings = outcomesFor(request).filter((outcome) => typeof outcome !== 'string');
  const lookupsFail = play === 'failed lookups';
  const reply = (content: Reply['content'], stop: string): Reply => ({
    content,
    stop,
    delayMs: EVENT_DELAY_MS,
    usage: usageOf(request, seed, stop),
  });

  const web = toolsOf(body).flatMap(({ type = '', name }) => (type.startsWith('web_') && name ? name : []));

  if (play === 'error') return { error: 400, message: SCRIPTED_ERROR };
  if (body.tool_choice?.type === 'none')
    return reply(formatted(request) ?? writeUp(topic, findings), 'end_turn');
  if (turn === 1 && !overloadedPrompts.has(prompt)) {
    overloadedPrompts.add(prompt);
    return { error: 529, message: 'Overloaded', retryAfter: 0 };
  }
  if ((turn >= 1 || web.length === 0) && play === 'refusal') {
    const stopDetails = {
      category: 'general_harms',
      explanation: 'This demo job was scripted to be refused.',
    };
    return { ...reply([], 'refusal'), stopDetails };
  }
  if (web.length === 0) return reply(formatted(request) ?? answerWithoutWeb(topic), 'end_turn');
  const pages = [...new Map(findings.map(({ cites: { url, title } }) => [url, { url, title }])).values()];
  if (turn < pausesOf(play, seed))
    return reply(research({ topic, turn, lookupsFail, web, pages }), 'pause_turn');
  if (lookupsFail) return reply(formatted(request) ?? unsourcedAnswer(topic), 'end_turn');
  return reply(
    formatted(request) ?? answerBlocks(request, topic, outcomesFor(request, earlierLooks)),
    'end_turn',
  );
}

function topicOf(prompt: string): string {
  const words = prompt
    .replace(/\(demo: [a-z ]+\)|\n\n[^]*/g, '')
    .trim()
    .split(/\s+/);
  return words.slice(0, 12).join(' ').slice(0, 120).toWellFormed() + (words.length > 12 ? '…' : '');
}

function pausesOf(play: string | undefined, seed: number): number {
  if (play === 'runaway') return Infinity;
  if (play === 'very long') return 14;
  if (play === 'long') return 8;
  return seed % 4 === 0 ? 3 : 2;
}

function usageOf({ turn, body }: SimulatedRequest, seed: number, stop: string): Reply['usage'] {
  const scale = 0.7 + (seed % 83) / 100;
  const pageTokens = Math.round(14_000 * scale);
  const finishing = stop !== 'pause_turn';
  return {
    inputTokens: Math.round((finishing ? 3_000 : 21_000) * scale),
    outputTokens: stop === 'refusal' ? 0 : Math.round((finishing ? 2_600 : 900) * scale),
    cacheReadTokens: pageTokens * turn,
    cacheWriteTokens: body.tool_choice?.type === 'none' ? 0 : pageTokens,
  };
}

interface ResearchStep {
  topic: string;
  turn: number;
  lookupsFail: boolean;
  /** The names of the job's web tools. */
  web: string[];
  /** What its answer will cite. */
  pages: Page[];
}

function research({ topic, turn, lookupsFail, web, pages }: ResearchStep): Reply['content'] {
  const fetch = ({ url, title }: Page): Block[] =>
    web.includes('web_fetch')
      ? blocks.fetch(url, {
          title,
          text: pageText(url),
          error: lookupsFail ? 'url_not_accessible' : undefined,
        })
      : [];
  const search = (offset: number, results: Page[]): Block[] =>
    !web.includes('web_search')
      ? results.flatMap(fetch)
      : blocks.search(`${topic} ${ANGLES[(2 * turn + offset) % ANGLES.length] ?? ''}`, {
          results,
          bytes: 2_000,
          error: lookupsFail ? 'unavailable' : undefined,
        });
  if (turn === 0) {
    return [
      blocks.thinking('Start broad, then check the main claims against a primary source.'),
      blocks.text('I will start with a broad search, then read the most promising source.'),
      search(0, pages),
      search(1, pages.slice(-1)),
    ];
  }
  return [
    blocks.text(
      lookupsFail
        ? 'That lookup failed, so I will try another way.'
        : 'I will check one figure at its origin.',
    ),
    ...pages.slice(turn - 1, turn).map(fetch),
    search(0, pages.slice(0, 2)),
  ];
}

function unsourcedAnswer(topic: string): Block[] {
  return [
    blocks.text(
      `${NOTICE}\n\n# ${topic}\n\nEvery search and fetch failed, so I could not check anything against a source.`,
    ),
  ];
}

function answerWithoutWeb(topic: string): Block[] {
  return [blocks.text(`${NOTICE}\n\n# ${topic}\n\nThis job has no web tools, so the answer cites no page.`)];
}

function writeUp(topic: string, findings: Finding[]): Block[] {
  return [
    blocks.text(`${NOTICE}\n\n# ${topic}\n\nThe research stopped early. What it found so far: `),
    ...findings.slice(0, 1).map(({ text, cites }) => blocks.text(text, [cites])),
    blocks.text(' The rest is still open.'),
  ];
}

function formatted({ body }: SimulatedRequest): Block[] | undefined {
  const schema = body.output_config?.format?.schema as Schema | undefined;
  return schema && [blocks.text(JSON.stringify(exampleFor(schema)))];
}
