/** What the demo's research finds: a company's profile, the columns that a job asks for, or a look at the industry. */
import { blocks } from './blocks.js';
import {
  type Circumstances,
  COMPANIES,
  type Company,
  companyIn,
  factAskedIn,
  type FactName,
  FACTS,
  type Finding,
  findingOf,
  NOTICE,
  registerFinding,
  spelled,
  spelledDay,
} from './demo-world.js';
import { hash } from './digest.js';
import type { Block, SimulatedRequest } from './types.js';

export interface AskedColumn {
  name: string;
  /** As a prompt describes it, such as `number` or `one of ["a","b"]`. */
  type: string;
  description: string;
}

/** A finding, or the name of what was not found. */
type Outcome = Finding | string;

/** What an answer gives if nothing in particular was asked for. */
const USUAL_FACTS: FactName[] = ['capacity', 'shipped', 'staff', 'funding', 'stage'];

export function seedOf(text: string): number {
  return Number.parseInt(hash(text).slice(0, 6), 16);
}

export function outcomesFor(request: SimulatedRequest, earlierLooks?: () => number): Outcome[] {
  const [question = ''] = request.prompt.split('\n\n');
  const how: Circumstances = {
    isThorough: request.prompt.includes('Research only these columns'),
    earlierLooks,
  };
  const company = companyIn(request.prompt);
  const columns = columnsIn(request);
  if (columns.length > 0) return columns.map((column) => columnOutcome(column, company, question, how));
  if (company) return USUAL_FACTS.map((fact) => findingOf(company, fact, how) ?? fact);
  // A question about the world itself gets its best-known companies, and any other a choice that is its own.
  const first = /sodium-ion/i.test(request.prompt) ? 0 : seedOf(question);
  const asked = factAskedIn(question);
  return USUAL_FACTS.flatMap((fact, index) => findingOf(nth(COMPANIES, first + index), asked ?? fact) ?? []);
}

/** The fact that would fill a column, if the world has one of its type. */
export function factFor({ name, type, description }: AskedColumn): FactName | undefined {
  const fact = factAskedIn(name) ?? factAskedIn(description);
  if (!fact) return undefined;
  const choices = choicesOf(type);
  const fits = choices
    ? COMPANIES.every((company) => choices.includes(String(company[fact])))
    : type === 'text' || type === FACTS[fact].type;
  return fits ? fact : undefined;
}

export function answerBlocks(request: SimulatedRequest, topic: string, outcomes: Outcome[]): Block[] {
  const company = companyIn(request.prompt);
  const isOverview = !company && columnsIn(request).length === 0;
  const lead = isOverview ? 'The demo knows only a few invented makers of sodium-ion cells.\n\n' : '';
  return [
    blocks.text(`${NOTICE}\n\n# ${company?.name ?? topic}\n\n${lead}## Findings\n`),
    ...outcomes.flatMap((outcome) =>
      typeof outcome === 'string'
        ? blocks.text(`\n- I looked for its ${outcome}, and found nothing.`)
        : [blocks.text('\n- '), blocks.text(outcome.text, [outcome.cites])],
    ),
    ...(isOverview
      ? [blocks.text('\n\nPrices may fall by about 20% next year, but no source confirms that.')]
      : []),
  ];
}

function columnOutcome(
  column: AskedColumn,
  company: Company | undefined,
  question: string,
  how: Circumstances,
): Outcome {
  const fact = factFor(column);
  if (fact && company) return findingOf(company, fact, how) ?? column.name;
  const seed = seedOf(question + column.name);
  return registerFinding(
    column.name,
    fact ? spelled(fact, nth(COMPANIES, seed)[fact]) : invented(column, seed),
  );
}

function invented({ type }: AskedColumn, seed: number): string {
  if (type === 'number') return String(5 + (seed % 90));
  if (type === 'boolean') return seed % 3 === 0 ? 'no' : 'yes';
  if (type === 'date') return spelledDay(new Date(Date.UTC(2025, 0, 1 + (seed % 365))).toISOString());
  return nth(choicesOf(type) ?? ['a made-up value', 'an invented entry', 'a sample text'], seed);
}

/** They are listed at the end of the system prompt. */
function columnsIn({ body }: SimulatedRequest): AskedColumn[] {
  const system = typeof body.system === 'string' ? body.system : (body.system?.at(-1)?.text ?? '');
  const [, list = ''] = system.split('A table will be filled from your answer.');
  const lines = list.matchAll(/^- (.+?) \((text|number|boolean|date|one of \[.*?\])\)(?:: (.*))?$/gm);
  return Array.from(lines, ([, name = '', type = '', description = '']) => ({ name, type, description }));
}

function choicesOf(type: string): string[] | undefined {
  return type.startsWith('one of ') ? (JSON.parse(type.slice('one of '.length)) as string[]) : undefined;
}

function nth<T>(list: T[], index: number): T {
  return list[index % list.length] as T;
}
