/** The demo's search for a list. Whatever is asked for, it finds the companies of the demo's world. */
import { blocks } from './blocks.js';
import { json, tagsIn } from './demo-tables.js';
import { COMPANIES, type Company, companyIn, findingOf, pageOf, pageText } from './demo-world.js';
import type { Schema } from './schema-example.js';
import type { Reply, SimulatedRequest } from './types.js';

/** Each search, and the sites that it finds. The last two are the first look for more. */
const SEARCHES: Record<string, string[]> = {
  'Which makers does the trade press name?': ['norvane', 'halberg', 'selvane', 'lanhai', 'tidewell'],
  'Which makers exhibit at battery fairs?': ['norvane', 'halberg', 'brinewick', 'kaiyo'],
  'Which makers have had public grants?': ['selvane', 'ornvik', 'norvane'],
  'Which makers are reported in Spanish and Polish?': ['salinera', 'natrovia'],
  'Which makers are members of national associations?': ['natrovia', 'norvane'],
};
const PLANNED = 3;
const OUTSIDE_EUROPE = ['China', 'Japan', 'United States'];
/** Another name that one search knows a company by, and a company that a researcher only remembers. */
const ALIAS = { site: 'halberg', name: 'Halberg', search: 'battery fairs' };
const REMEMBERED = 'Marisal Cells';

export function demoListStep({ prompt, body }: SimulatedRequest): Reply | undefined {
  const { properties = {} } = (body.output_config?.format?.schema ?? {}) as Schema;
  const [question = ''] = prompt.split('\n');
  const sites = SEARCHES[question];
  if (sites && prompt.includes('<task>')) return search(question, sites);
  if ('candidates' in properties && prompt.includes('<notes>'))
    return json({ candidates: candidatesIn(prompt) });
  if ('same' in properties && prompt.startsWith('<candidate ')) return json({ same: sameIn(prompt) });
  if (
    !('questions' in properties) ||
    !/^You (plan the search for|look for what) a list/.test(textOf(body.system))
  )
    return undefined;
  const all = Object.keys(SEARCHES);
  const most = Number(/at most (\d+)/.exec(prompt.slice(-60))?.[1] ?? PLANNED);
  const left = all.filter((each) => !prompt.includes(each));
  return json({ questions: left.slice(0, Math.min(most, PLANNED)) });
}

function search(question: string, sites: string[]): Reply {
  const companies = COMPANIES.filter(({ site }) => sites.includes(site));
  const notes = companies.flatMap((company) => {
    const page = pageOf(company, 'about');
    const [quote = ''] = pageText(page.url).split('\n');
    const name = company.site === ALIAS.site && question.includes(ALIAS.search) ? ALIAS.name : company.name;
    const shipped = findingOf(company, 'shipped');
    return [
      blocks.text('\n- '),
      blocks.text(quote.replace(company.name, name), [{ ...page, quote }]),
      ...(shipped
        ? [blocks.text(' '), blocks.text(shipped.text.replace(company.name, name), [shipped.cites])]
        : []),
    ];
  });
  const results = companies.map((company) => pageOf(company, 'about'));
  const memory = question.includes('grants')
    ? [blocks.text(`\n- I remember ${REMEMBERED}, and found no page on it.`)]
    : [];
  return {
    content: [blocks.search(question, { results, bytes: 2000 }), ...notes, ...memory],
    delayMs: 35,
    usage: { inputTokens: 24_000 + 3000 * sites.length, outputTokens: 1400 },
  };
}

function candidatesIn(prompt: string): object[] {
  const claims = tagsIn(prompt, 'claim').map(({ text }) => text);
  const wantsEurope = /europe/i.test(tagsIn(prompt, 'task')[0]?.text ?? '');
  const candidates = COMPANIES.flatMap((company: Company) => {
    const own = claims.flatMap((text, index) => (companyIn(text) === company ? index + 1 : []));
    const [name] = claims[(own[0] ?? 0) - 1]?.split(' makes ') ?? [];
    if (name === undefined) return [];
    const match = wantsEurope && OUTSIDE_EUROPE.includes(company.country) ? 'no' : 'yes';
    return {
      name,
      url: pageOf(company, 'about').url,
      claims: own,
      match,
      reason: `It is in ${company.country}.`,
    };
  });
  const remembered = { name: REMEMBERED, url: null, claims: [], match: 'yes' };
  return prompt.includes(REMEMBERED) ? [...candidates, remembered] : candidates;
}

function sameIn(prompt: string): number[][] {
  const companies = tagsIn(prompt, 'candidate').map(({ text }) => companyIn(text.split('\n')[0] ?? ''));
  return COMPANIES.map((company) =>
    companies.flatMap((each, index) => (each === company ? index + 1 : [])),
  ).filter(({ length }) => length > 1);
}

function textOf(system: SimulatedRequest['body']['system']): string {
  return typeof system === 'string' ? system : (system?.[0]?.text ?? '');
}
